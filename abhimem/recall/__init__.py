"""Ranking facts and messages against a question, by words and by meaning."""
