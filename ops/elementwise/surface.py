"""The public functions of this family: the `__all__` of each module."""

from gradtape.ops.elementwise.arithmetic import *
from gradtape.ops.elementwise.logic import *
from gradtape.ops.elementwise.selection import *
from gradtape.ops.elementwise.transcendental import *
