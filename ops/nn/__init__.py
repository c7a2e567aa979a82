"""The ops of neural networks."""

from gradtape.ops.nn import passes
from gradtape.ops.nn.surface import *
