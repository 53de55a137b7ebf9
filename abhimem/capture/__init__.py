"""Reading what was said: conversations from several tools, and notes. Sources are never written."""
