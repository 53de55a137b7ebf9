"""Which sentences may be facts, and the questions for a reader.

`catch_up` is the worker's round, `learn` the way of one prompt, and `asks` and `review` the
readers'.
"""
