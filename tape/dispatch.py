"""What happens when one of NumPy's functions is called on a tensor.

If a tape tracks the tensor, the call is recorded or it raises: it never loses the gradient.
Otherwise it works as on an array, so that tensors can be handed to any library.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from gradtape.tape.engine.spec import KINDS, SCALAR_SPECS
from gradtape.tape.methods import ArrayMethods
from gradtape.tape.table import counterparts, ops

_REDUCTIONS: dict[tuple[Any, str], str] = {
    (np.add, "reduce"): "sum",
    (np.multiply, "reduce"): "prod",
    (np.maximum, "reduce"): "max",
    (np.minimum, "reduce"): "min",
    (np.add, "accumulate"): "cumsum",
    (np.multiply, "accumulate"): "cumprod",
}
_NEED_NO_VALUES = {np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj}
_WRITE_TO_FIRST_ARGUMENT = {
    np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask,
}  # fmt: skip


def array_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Record a ufunc that we have. Run any other on the values, if none is tracked."""
    ours = counterparts.get(ufunc)
    if ours and method == "__call__" and not options and all(map(_is_plain, inputs)):
        return ours(*inputs)
    name = f"the ufunc {ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    _refuse_writes(name, *options.get("out", ()), *inputs[: method == "at"])
    if "out" in options:
        name += " with out= (as in `array += x`; write `array = array + x`)"
    elif _any_tracked(inputs) and (ufunc, method) in _REDUCTIONS:
        return getattr(ops, _REDUCTIONS[ufunc, method])(*inputs, **{"axis": 0, **options})
    elif options:
        name += f" with {', '.join(f'{option}=' for option in options)}"
    elif ours and method in ("__call__", "outer") and _any_tracked(inputs):
        if method == "outer":
            first, second = map(ops.asarray, inputs)
            inputs = first.reshape(first.shape + (1,) * second.ndim), second
        return ours(*inputs)
    else:
        name += ", which gradtape lacks,"
    return _on_values(name, getattr(ufunc, method), inputs, options)


def array_function(function: Callable[..., Any], args: Any, options: dict[str, Any]) -> Any:
    """Record a NumPy function if a tensor is tracked. Otherwise give NumPy's own result."""
    name = f"{function.__module__}.{function.__name__}"
    if function in _NEED_NO_VALUES:
        return _with_each_tensor(_without_values, function, args, options)
    _refuse_writes(name, options.get("out"))
    if function in _WRITE_TO_FIRST_ARGUMENT:
        _refuse_writes(name, *args[:1], *map(options.get, ("a", "arr", "dst")))
    ours, tensors = counterparts.get(function), _tensors((args, options))
    # There are none to be seen if one was given as `like=`, or in an unusual container.
    if ours and (not tensors or _any_tracked(tensors)):
        return ours(*args, **{k: v for k, v in options.items() if not _asks_nothing(k, v)})
    return _on_values(f"{name}, which gradtape lacks,", function, args, options)


def _asks_nothing(option: str, value: Any) -> bool:
    """Recognise the defaults that libraries spell out, for arguments that we may lack."""
    return (option == "out" and value is None) or (option == "order" and value == "C")


def _is_plain(x: Any) -> bool:
    """Say whether an operand is only numbers, unlike a masked array, a series or a date."""
    if type(x) is np.ndarray:
        return x.dtype in KINDS
    return type(x) in SCALAR_SPECS or isinstance(x, ArrayMethods | list | tuple | jax.Array)


def _tensors(nest: Any) -> list[ArrayMethods]:
    return [x for x in jax.tree.leaves(nest) if isinstance(x, ArrayMethods)]


def _any_tracked(nest: Any) -> bool:
    return any(x._tracked() for x in _tensors(nest))


def _refuse_writes(name: str, *targets: Any) -> None:
    if any(isinstance(x, ArrayMethods) for x in targets):
        raise TypeError(
            f"{name} would write to a tensor, which is immutable; use the result in place of "
            "out=, or make a changed copy with x.at[key].set(values)"
        )


def _without_values(x: ArrayMethods) -> Any:
    return np.broadcast_to(np.zeros((), x.dtype), x.shape)


def _on_values(name: str, function: Callable[..., Any], args: Any, options: Any) -> Any:
    """Call a NumPy function on copies of the values, or raise if that would cut a gradient."""
    return _with_each_tensor(lambda x: x._read_untracked(name).copy(), function, args, options)


def _with_each_tensor(
    replace: Callable[[ArrayMethods], Any], function: Any, args: Any, options: Any
) -> Any:
    leaves, structure = jax.tree.flatten((args, options))
    if not any(isinstance(x, ArrayMethods) for x in leaves):  # NumPy would call us again
        raise TypeError(f"{function.__name__}: pass tensors in a list or a tuple, and not as like=")
    args, options = structure.unflatten(
        [replace(x) if isinstance(x, ArrayMethods) else x for x in leaves]
    )
    return function(*args, **options)
