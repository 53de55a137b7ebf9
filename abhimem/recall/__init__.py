"""Search, by words and by meaning.

`search` answers a question, or a prompt unasked, and `answer` puts the hits within a budget.
"""
