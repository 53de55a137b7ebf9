"""Words that end a known fact without being one: finding them, their aim, the filing."""
