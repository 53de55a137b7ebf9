"""From a transcript to the archive. A source is only ever read.

`sources` reads files and folders, `ingest` one of them, and `archive` holds the messages and
actions.
"""
