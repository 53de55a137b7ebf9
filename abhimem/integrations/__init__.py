"""Other programs: export and import, Obsidian, and the chats of Codex and Unsloth Studio."""
