"""Which sentences of a conversation are facts?"""
