"""Every op that is called as `gt.nn.<name>`: the `__all__` of each family."""

from gradtape.ops.nn.activations import *
from gradtape.ops.nn.attention import *
from gradtape.ops.nn.classes import *
from gradtape.ops.nn.convolution import *
from gradtape.ops.nn.dense import *
from gradtape.ops.nn.masking import *
from gradtape.ops.nn.normalization import *
from gradtape.ops.nn.pooling import *
from gradtape.ops.nn.probabilities import *
from gradtape.ops.nn.resizing import *
