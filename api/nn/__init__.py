"""Neural-network ops, modules and layers."""

from gradtape.nn.module import Module as Module
from gradtape.ops.nn.surface import *
