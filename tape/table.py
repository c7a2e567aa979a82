"""The table through which this package reaches the ops, which are defined above it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gradtape.tape.engine.op import Op
    from gradtape.tape.tensor import Tensor


class _Table:
    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Tensor]: ...


ops = _Table()
"""Every public op, by name: `ops.multiply`. Importing `gradtape.ops` fills it."""

drawing: Any = _Table()
"""`drawing.draw`, which importing `gradtape.display` fills in."""

definitions: dict[str, Op] = {}
"""Every built-in op, by its name on the tape: `definitions["Mul"]`."""

counterparts: dict[Any, Callable[..., Any]] = {}
"""Our function for each of NumPy's that we have: `counterparts[np.sin]`."""
