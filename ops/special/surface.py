"""Every op that is called as `gt.special.<name>`: the `__all__` of each module."""
