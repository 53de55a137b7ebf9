"""Words that end a known fact without being one: their forms, what they are about, the filing."""
