"""Every op that is called as `gt.random.<name>`: the `__all__` of each module."""

from gradtape.ops.random.continuous import *
from gradtape.ops.random.discrete import *
from gradtape.ops.random.state import *
