"""What happens when one of NumPy's functions is called on a tensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from gradtape.tape.methods import ArrayMethods
from gradtape.tape.table import counterparts


def array_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Record a ufunc that we have. Run any other on the values, if none is tracked."""
    ours = counterparts.get(ufunc)
    if ours is not None and method == "__call__" and not options:
        return ours(*inputs)
    written = [*options.get("out", ()), *inputs[: method == "at"]]
    if any(isinstance(x, ArrayMethods) for x in written):
        raise TypeError(f"np.{ufunc.__name__}: out= cannot be a tensor; use the result")
    name = f"np.{ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if options:
        name += f" with {', '.join(f'{option}=' for option in options)}"
    if "out" in options:
        name += " (as in `array += x`; write `array = array + x`)"
    return _on_values(name, getattr(ufunc, method), inputs, options)


def array_function(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    """Record a NumPy function if a tensor is tracked. Otherwise give NumPy's own result."""
    if function in _NEED_NO_VALUES:
        return _NEED_NO_VALUES[function](*args, **options)
    ours = counterparts.get(function)
    leaves = jax.tree.leaves((args, options))
    if ours is not None and any(isinstance(x, ArrayMethods) and x._tracked() for x in leaves):
        return ours(*args, **options)
    name = f"{function.__module__}.{function.__name__}, which gradtape lacks,"
    return _on_values(name, function, args, options)


def _on_values(name: str, function: Callable[..., Any], args: Any, options: Any) -> Any:
    """Call a NumPy function on copies of the values, refusing to write to those."""
    found = False

    def value(x: Any) -> Any:
        nonlocal found
        if not isinstance(x, ArrayMethods):
            return x
        found = True
        return x._read_untracked(name).copy()

    if function in _WRITE_TO_FIRST_ARGUMENT and isinstance(args[0], ArrayMethods):
        raise TypeError(f"np.{function.__name__} would write to a tensor, which is immutable")
    if isinstance(options.get("out"), ArrayMethods):
        raise TypeError(f"np.{function.__name__}: out= cannot be a tensor; use the result")
    args, options = jax.tree.map(value, (args, options))
    if not found:
        raise TypeError(f"np.{function.__name__}: pass the tensors in a list or a tuple")
    return function(*args, **options)


def _without_values(function: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(x: Any) -> Any:
        return np.broadcast_to(np.zeros((), x.dtype), x.shape) if isinstance(x, ArrayMethods) else x

    return lambda *args, **options: function(*map(stand_in, args), **options)


_NEED_NO_VALUES: dict[Any, Callable[..., Any]] = {
    function: _without_values(function)
    for function in (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj)
}
_WRITE_TO_FIRST_ARGUMENT = {
    np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask,
}  # fmt: skip
