"""Every op that is called as `gt.linalg.<name>`: the `__all__` of each module."""

from gradtape.ops.linalg.determinants import *
from gradtape.ops.linalg.exponential import *
from gradtape.ops.linalg.least_squares import *
from gradtape.ops.linalg.norms import *
from gradtape.ops.linalg.products import *
from gradtape.ops.linalg.spectral import *
from gradtape.ops.linalg.systems import *
from gradtape.ops.linalg.triangular import *
