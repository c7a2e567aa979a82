"""Linear algebra."""

from gradtape.ops.linalg.surface import *
