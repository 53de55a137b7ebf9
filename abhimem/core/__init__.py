"""What every feature stands on: the database, settings, our own files, and Ollama.

A feature's functions take a `context.Context`, and pass around the plain data of `records`.
"""
