"""Random numbers."""

from gradtape.ops.random.state import state as state
from gradtape.ops.random.surface import *
