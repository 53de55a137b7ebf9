"""The only SQL. One SQLite file holds a whole memory."""
