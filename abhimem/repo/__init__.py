"""What the person's repository says: of its packages, its branches and its files. It only reads."""
