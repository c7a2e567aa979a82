"""Special functions."""

from gradtape.ops.special.surface import *
