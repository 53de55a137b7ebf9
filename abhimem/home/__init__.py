"""The files in ~/.abhimem. Hooks load these, so they use the standard library alone."""
