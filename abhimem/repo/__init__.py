"""What the person's repository says of its packages, branches and files. It only reads.

`situate` places a new fact, and `ask_repo` follows merges and files that have gone.
"""
