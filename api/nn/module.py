"""`Module`: an object whose attributes hold a model's variables."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from types import MethodType
from typing import Any, Self

from numpy.typing import DTypeLike

from gradtape.ops.conversion import operand
from gradtape.tape import TensorLike, Variable
from gradtape.tape.engine.displayed import Displayed


class Module(Displayed):
    """A part of a model. Keep variables and other modules in its attributes, and define `forward`.

    >>> class Scale(gt.nn.Module):
    ...     def __init__(self):
    ...         self.factors = [gt.Variable(2.0), gt.Variable(3.0)]
    ...     def forward(self, x):
    ...         return x * self.factors[0] * self.factors[1]
    >>> model = Scale()
    >>> model(1.0).item(), list(model.named_variables())
    (6.0, ['factors.0', 'factors.1'])

    Nothing is registered: variables are looked for when they are asked for, through modules,
    lists, tuples and dicts. So there is no need to call `super().__init__()`.
    """

    training: bool
    """Whether dropout and batch normalisation act as in training. See `train` and `eval`."""
    _frozen: frozenset[Variable]
    """What `freeze` has frozen, as opposed to running statistics, which were never trainable."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        module = super().__new__(cls)
        vars(module).update(training=True, _frozen=frozenset())
        return module

    def __init__(self) -> None:
        pass  # unlike object's, which would ignore arguments since `__new__` takes any

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the module's result. A subclass defines this, or `__call__`."""
        raise NotImplementedError(f"{type(self).__name__} cannot be called; define its forward()")

    def named_variables(self) -> dict[str, Variable]:
        """Return all the variables by dotted path, in the order of the attributes.

        A variable that can be reached in several ways appears once, under its first path.
        """
        named: dict[str, Variable] = {}
        for path, x in _walk(self, "", set()):
            if isinstance(x, Variable) and named.setdefault(path, x) is not x:
                raise ValueError(
                    f"{type(self).__name__}: two variables have the path {path!r}; rename a key"
                )
        return named

    def variables(self) -> list[Variable]:
        """Return all the variables, frozen ones and running statistics included."""
        return list(self.named_variables().values())

    def trainable_variables(self) -> list[Variable]:
        """Return the variables that a tape watches."""
        return [v for v in self.variables() if v.trainable]

    def modules(self) -> list[Module]:
        """Return this module and all those inside it."""
        return [x for _, x in _walk(self, "", set()) if isinstance(x, Module)]

    def train(self, mode: bool = True) -> Self:
        """Put this module and those inside it in training mode, in which they start."""
        for module in self.modules():
            module.training = bool(mode)
        return self

    def eval(self) -> Self:
        """Turn dropout off, and make batch normalisation use its running statistics."""
        return self.train(False)

    def freeze(self) -> Self:
        """Make the variables not trainable. Running statistics still move, until `eval`."""
        for module in self.modules():
            module._frozen = module._frozen.union(module.trainable_variables())
        for variable in self._frozen:
            variable.trainable = False
        return self

    def unfreeze(self) -> Self:
        """Make trainable again whatever `freeze` froze in this module."""
        for module in self.modules():
            for variable in module._frozen:
                variable.trainable = True
            module._frozen = frozenset()
        return self

    def with_weights(self, weights: Mapping[str, TensorLike]) -> Self:
        """Return a copy that uses these values in place of the variables of the same names.

        Gradients flow into the values. The other variables are shared, tied ones stay tied, and
        this module is left as it is.
        """
        name, named = f"{type(self).__name__}.with_weights", self.named_variables()
        replaced: dict[int, Any] = {}
        for path, value in weights.items():
            if path not in named:
                raise ValueError(f"{name}: there is no variable {path!r}; use one of {list(named)}")
            value = replaced[id(named[path])] = operand(value)
            if value.shape != named[path].shape:
                raise ValueError(
                    f"{name}: {path!r} has shape {named[path].shape} and its replacement has "
                    f"{value.shape}; give it the variable's shape"
                )
        duplicate: Self = _copy(self, replaced)
        return duplicate

    def with_dtype(self, dtype: DTypeLike) -> Self:
        """Return a copy that computes in `dtype`, with gradients that reach this one's weights.

        It holds the weights as they are now, so make it at each step, inside the tape.
        """
        frozen = {v for module in self.modules() for v in module._frozen}
        return self.with_weights(
            {
                path: v.astype(dtype)
                for path, v in self.named_variables().items()
                if (v.trainable or v in frozen) and v._spec.kind == "f"
            }
        )


def _parts(x: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(x, Module):
        return vars(x).items()
    if isinstance(x, dict):
        return x.items()
    return enumerate(x) if isinstance(x, list | tuple) else ()


_SEARCHED = (Variable, Module, dict, list, tuple)


def _walk(x: Any, path: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """Yield `x` and each variable, module and container in it, once, with its path."""
    seen.add(id(x))
    yield path, x
    for key, part in _parts(x):
        if isinstance(part, _SEARCHED) and id(part) not in seen:
            yield from _walk(part, f"{path}.{key}" if path else str(key), seen)


def _copy(x: Any, copies: dict[int, Any]) -> Any:
    """Copy modules and containers, and share all else that has no entry in `copies`."""
    if id(x) in copies:
        return copies[id(x)]
    if isinstance(x, MethodType) and isinstance(x.__self__, Module):
        return MethodType(x.__func__, _copy(x.__self__, copies))
    if isinstance(x, tuple):
        return getattr(x, "_make", type(x))([_copy(part, copies) for part in x])
    if not isinstance(x, Module | dict | list):
        return x
    duplicate: Any = object.__new__(type(x)) if isinstance(x, Module) else copy.copy(x)
    copies[id(x)] = duplicate  # before its parts, which may refer back to it
    target = vars(duplicate) if isinstance(x, Module) else duplicate
    for key, part in _parts(x):
        target[key] = _copy(part, copies)
    return duplicate
