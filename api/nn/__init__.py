"""Neural-network ops."""

from gradtape.ops.nn.surface import *
