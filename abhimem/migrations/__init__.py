"""Everything that brings what an earlier release stored up to date.

`schema` runs when the database is opened. The worker then does `redact_again` and `rejudge`.
"""
