"""The public functions of this family: the `__all__` of each module."""

from gradtape.ops.elementwise.arithmetic import *
from gradtape.ops.elementwise.closeness import *
from gradtape.ops.elementwise.logic import *
from gradtape.ops.elementwise.powers import *
from gradtape.ops.elementwise.rounding import *
from gradtape.ops.elementwise.selection import *
from gradtape.ops.elementwise.transcendental import *
from gradtape.ops.elementwise.trigonometry import *
