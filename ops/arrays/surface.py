"""The public functions of this family: the `__all__` of each module."""

from gradtape.ops.arrays.axes import *
from gradtape.ops.arrays.constants import *
from gradtape.ops.arrays.creation import *
from gradtape.ops.arrays.diagonals import *
from gradtape.ops.arrays.dtypes import *
from gradtape.ops.arrays.editing import *
from gradtape.ops.arrays.joining import *
from gradtape.ops.arrays.manipulation import *
from gradtape.ops.arrays.padding import *
from gradtape.ops.arrays.positions import *
from gradtape.ops.arrays.ranges import *
from gradtape.ops.arrays.rearranging import *
from gradtape.ops.arrays.sets import *
from gradtape.ops.arrays.sorting import *
from gradtape.ops.arrays.taking import *
