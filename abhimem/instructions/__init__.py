"""CLAUDE.md, AGENTS.md and auto memory, and sharing facts into a team's rules.

`instructions` finds the files, `other_memories` compares facts with them, and `share` writes ours.
"""
