"""A fact's life: filing it, changing it, doubting it, and its history.

`remember` and `reconcile` file one, `change` is for commands, and `browse` reads them. Every change
goes through `history.change`.
"""
