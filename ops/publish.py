"""Hand the ops down to `gradtape.tape`, for tensors' methods and for NumPy's dispatch."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import scipy.special

from gradtape.ops import surface
from gradtape.ops.arrays.indexing import getitem
from gradtape.ops.arrays.updating import updated
from gradtape.ops.control.mapping import map_rows
from gradtape.ops.conversion import operand
from gradtape.ops.fft import surface as fft
from gradtape.ops.linalg import surface as linalg
from gradtape.ops.special import surface as special
from gradtape.tape import table


def _functions(module: ModuleType) -> dict[str, Callable[..., Any]]:
    return dict(inspect.getmembers(module, inspect.isfunction))


def _stand_in(ours: ModuleType, theirs: ModuleType) -> None:
    """Make each of our functions the counterpart of the one of the same name."""
    for name, function in _functions(ours).items():
        if name in vars(theirs):
            table.counterparts[getattr(theirs, name)] = function


for _name, _function in _functions(surface).items():
    setattr(table.ops, _name, _function)
for _function in (operand, getitem, updated, map_rows):
    setattr(table.ops, _function.__name__, _function)
_stand_in(surface, np)
del table.counterparts[np.identity]  # which makes a matrix, where ours is TensorFlow's
_stand_in(linalg, np.linalg)
_stand_in(fft, np.fft)
_stand_in(special, scipy.special)
