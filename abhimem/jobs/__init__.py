"""What the ways in call: plain functions over one `Context`.

To follow a prompt from the Stop hook to the briefing, start at the top of catch_up.py.
"""
