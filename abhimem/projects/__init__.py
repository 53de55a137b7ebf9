"""Which project a folder is, also after a move, and which folders are excluded.

`lookup` turns what a caller names into a project, and `scopes` gives those that a session sees.
"""
