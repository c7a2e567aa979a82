"""Every op that is called as `gt.linalg.<name>`: the `__all__` of each module."""
