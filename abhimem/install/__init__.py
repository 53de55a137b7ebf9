"""Setting abhimem up on a machine, checking it, and taking it off again.

`steps` installs, `doctor` and `status` check, and `removal` uninstalls.
"""
