"""The public functions of this family: the `__all__` of each module."""

from gradtape.ops.reductions.basic import *
from gradtape.ops.reductions.calculus import *
from gradtape.ops.reductions.interpolation import *
from gradtape.ops.reductions.scans import *
from gradtape.ops.reductions.statistics import *
