"""The public functions of this family: the `__all__` of each module."""

from gradtape.ops.arrays.creation import *
from gradtape.ops.arrays.manipulation import *
