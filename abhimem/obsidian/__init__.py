"""The Obsidian vault: finding it, the note that we write there, and the notes that we read."""
