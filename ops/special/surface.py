"""Every op that is called as `gt.special.<name>`: the `__all__` of each module."""

from gradtape.ops.special.bessel import *
from gradtape.ops.special.beta import *
from gradtape.ops.special.gamma import *
from gradtape.ops.special.logarithms import *
from gradtape.ops.special.normal import *
