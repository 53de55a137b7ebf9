"""What a session is told: facts, the handoff, and notices.

`publish` writes the files from which the hook's `briefing.Briefing` cuts it.
"""
