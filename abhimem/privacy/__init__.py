"""What the person keeps back: by asking, by a pause, as a secret, or by forgetting it.

`kept_back` sifts a conversation, `redact` one text, and `forget` erases.
"""
