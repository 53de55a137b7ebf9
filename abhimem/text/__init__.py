"""Pure functions over text: words, dates, cues, cutting to a budget, and escaping."""
