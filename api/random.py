"""Random numbers."""

from gradtape.ops.random.surface import *
