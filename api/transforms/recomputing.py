"""`recompute_grad`: trade time for memory."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from gradtape.ops.control.recomputing import call_as_one_op
from gradtape.tape.engine.trace import thread
from gradtape.tape.tracing import Tracing
from gradtape.transforms.nests import OnLeaves


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Return `f`, changed so that its intermediates are computed again in the backward pass.

    A tape then keeps only what `f` takes and gives. The second run has the same random draws and
    variable values as the first, and assigns nothing. `f` is traced, so it cannot read the value
    of a tensor that it computes.
    """

    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if not (thread.trace.readers or thread.trace.tracing):
            return f(*args, **kwargs)
        # Its arguments are simply captured, like everything else that it uses.
        flat = OnLeaves(lambda: f(*args, **kwargs), (), ())
        results = call_as_one_op(Tracing("recompute_grad", flat, []))
        return flat.result.unflatten(results)

    return wrapper
