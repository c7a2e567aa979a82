"""Every op that is called as `gt.nn.<name>`: the `__all__` of each family."""

from gradtape.ops.nn.activations import *
from gradtape.ops.nn.dense import *
from gradtape.ops.nn.probabilities import *
