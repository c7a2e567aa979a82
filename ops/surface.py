"""Every op that is called as `gt.<name>`."""

from gradtape.ops.arrays.surface import *
from gradtape.ops.conversion import *
from gradtape.ops.elementwise.surface import *
from gradtape.ops.products.surface import *
from gradtape.ops.reductions.surface import *
