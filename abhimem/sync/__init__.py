"""One memory on several machines, through a folder that the person carries.

`exchange` is one sync, `machines` the folder's files, `versions` and `arrivals` how they agree, and
`kept_out` what stays behind.
"""
