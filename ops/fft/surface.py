"""Every op that is called as `gt.fft.<name>`: the `__all__` of each module."""
