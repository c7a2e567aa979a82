"""Every op that is called as `gt.random.<name>`: the `__all__` of each module."""
