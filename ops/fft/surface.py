"""Every op that is called as `gt.fft.<name>`: the `__all__` of each module."""

from gradtape.ops.fft.frequencies import *
from gradtape.ops.fft.transforms import *
