"""From a rule's words to a stopped call.

`forbids` reads the rule, `guards` lists and publishes them, and the hook asks `verdict`.
"""
