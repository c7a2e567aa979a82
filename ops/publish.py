"""Hand the ops down to `gradtape.tape`, for tensors' methods and for NumPy's dispatch."""

from __future__ import annotations

from types import ModuleType

import numpy as np
import scipy.special

from gradtape.ops import surface
from gradtape.ops.arrays.indexing import getitem
from gradtape.ops.arrays.updating import updated
from gradtape.ops.conversion import operand
from gradtape.ops.fft import surface as fft
from gradtape.ops.linalg import surface as linalg
from gradtape.ops.special import surface as special
from gradtape.tape import table


def _stand_in(ours: ModuleType, theirs: ModuleType) -> None:
    """Make each of our functions the counterpart of the one of the same name."""
    for name in set(dir(ours)) & set(dir(theirs)):
        if not name.startswith("_"):
            table.counterparts[getattr(theirs, name)] = getattr(ours, name)


for _name, _function in {
    **vars(surface),
    "operand": operand,
    "getitem": getitem,
    "updated": updated,
}.items():
    if not _name.startswith("_"):
        setattr(table.ops, _name, _function)
_stand_in(surface, np)
del table.counterparts[np.identity]  # which makes a matrix, where ours is TensorFlow's
_stand_in(linalg, np.linalg)
_stand_in(fft, np.fft)
_stand_in(special, scipy.special)
