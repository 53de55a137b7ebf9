"""One memory on several machines, through a folder that the person carries.

`exchange` is one sync, `machines` the folder's files, and `versions` and `arrivals` how they agree.
"""
