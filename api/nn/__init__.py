"""Neural-network ops, modules and layers."""

from gradtape.nn.convolutional import *
from gradtape.nn.layers import *
from gradtape.nn.module import Module as Module
from gradtape.nn.normalization import *
from gradtape.nn.recurrent import *
from gradtape.ops.nn.surface import *
