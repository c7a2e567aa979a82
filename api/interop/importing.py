"""`from_jax`: a JAX function as one op. This is the only place where JAX differentiates for us."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import jaxpr_as_fun

from gradtape.gradients.control.bodies import spread, used, wanted_inputs
from gradtape.gradients.define import factory
from gradtape.ops.conversion import operand
from gradtape.tape import ForwardOperation, Tensor
from gradtape.tape.engine import Array, Op, Spec, spec_of
from gradtape.tape.engine.spec import SCALAR_SPECS
from gradtape.tape.masks import plain
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record_all
from gradtape.tape.tracing import Tracing

__all__ = ["from_jax"]

_MAX_SIGNATURES = 256


class JaxFunction:
    """A JAX function of arrays, traced for given specs.

    It is traced at the user's line, so that its errors are raised there, and so that its dtypes do
    not depend on the 64-bit scope in which the engine runs it later.
    """

    def __init__(self, name: str, f: Callable[..., Any], specs: Sequence[Spec], x64: bool) -> None:
        self._name, self._x64 = name, x64
        with jax.enable_x64(x64):
            self.dtypes = [jax.dtypes.canonicalize_dtype(x.dtype) for x in specs]
            structs = [
                jax.ShapeDtypeStruct(x.shape, dtype, weak_type=x.weak)
                for x, dtype in zip(specs, self.dtypes)
            ]
            jaxpr, result = jax.make_jaxpr(f, return_shape=True)(*structs)
        leaves, self.structure = jax.tree.flatten(result)
        self.inputs = tuple(spec_of(x.shape, x.dtype) for x in structs)
        self.outputs = tuple(spec_of(y.shape, y.dtype) for y in leaves)
        self.run = jaxpr_as_fun(jaxpr)
        self._pullbacks: dict[Hashable, JaxFunction] = {}

    def pullback(self, wanted: tuple[int, ...], seeded: tuple[int, ...]) -> JaxFunction:
        """Return the function from the inputs and some outputs' gradients to some inputs'."""
        count = len(self.inputs)

        def gradients(*arrays: Array) -> list[Array]:
            def part(*chosen: Array) -> list[Array]:
                inputs = dict(enumerate(arrays[:count])) | dict(zip(wanted, chosen))
                outputs = self.run(*inputs.values())
                return [outputs[index] for index in seeded]

            _, pull = jax.vjp(part, *[arrays[index] for index in wanted])
            # JAX's complex gradients are the conjugates of ours.
            return list(map(jnp.conj, pull(list(map(jnp.conj, arrays[count:])))))

        if (wanted, seeded) not in self._pullbacks:
            specs = [*self.inputs, *(self.outputs[index] for index in seeded)]
            name = f"gradient of {self._name}"
            self._pullbacks[wanted, seeded] = JaxFunction(name, gradients, specs, self._x64)
        return self._pullbacks[wanted, seeded]

    def __repr__(self) -> str:
        return self._name


FROM_JAX = Op(
    "FromJax",
    lambda xp, *arrays, function: function.run(*arrays),
    lambda *specs, function: function.outputs,
    lambda *specs, function: function.dtypes,
    xla_only=True,
)


@factory("FromJax")
def _from_jax(operation: ForwardOperation) -> GradientFunction:
    def gradient(*upstream: Tensor) -> list[Tensor | None]:
        wanted = tuple(wanted_inputs(operation))
        seeds = {i: plain(g) for i, g in enumerate(used(upstream)) if g is not None}
        seeds = {i: g for i, g in seeds.items() if operation.outputs[i]._spec.inexact}
        pullback = operation.attrs["function"].pullback(wanted, tuple(seeds))
        gradients = record_all(FROM_JAX(function=pullback), [*operation.inputs, *seeds.values()])
        return spread(operation, wanted, gradients)

    return gradient


def from_jax(f: Callable[..., Any]) -> Callable[..., Any]:
    """Return a pure JAX function as one op on tensors, which JAX differentiates, to any order.

    >>> import jax
    >>> gt.grad(gt.from_jax(jax.nn.softplus))(0.0).item()
    0.5

    Arguments and results may be nests. Tensors, arrays and floats among the arguments are data.
    Anything else, integers included, is a hashable setting. As under `jax.jit`, `f` is traced once
    for each combination of settings, shapes and dtypes, so it must take variables as arguments.
    It is traced with JAX's 64-bit mode as the caller has it, or on if it is given 64-bit floats.
    """
    name = getattr(f, "__name__", type(f).__name__)

    @functools.lru_cache(maxsize=_MAX_SIGNATURES, typed=True)
    def traced(structure: Any, x64: bool, *signature: Any) -> JaxFunction:
        def flat(*arrays: Array) -> Any:
            rest = iter(arrays)
            args, kwargs = structure.unflatten(
                next(rest) if type(x) is Spec else x for x in signature
            )
            return f(*args, **kwargs)

        def trace() -> list[Tensor]:
            made.append(JaxFunction(name, flat, [x for x in signature if type(x) is Spec], x64))
            return []

        # Here variables have no values, so `f` cannot freeze one that it reaches by a closure.
        made: list[JaxFunction] = []
        Tracing("from_jax", trace, [])
        return made[0]

    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        signature, structure = jax.tree.flatten((args, kwargs))
        operands, x64 = [], jax.config.jax_enable_x64
        for index, x in enumerate(signature):
            if isinstance(x, float | complex) or hasattr(type(x), "__array__"):
                operands.append(x if type(x) in SCALAR_SPECS else operand(x))
                spec = signature[index] = SCALAR_SPECS.get(type(x)) or operands[-1]._spec
                x64 |= not spec.weak and spec.dtype in (np.float64, np.complex128)
            elif not isinstance(x, Hashable):
                raise TypeError(
                    f"from_jax: {name} was given a {type(x).__name__}, which is neither an array "
                    "nor hashable; bind it with functools.partial before calling from_jax"
                )
        function = traced(structure, x64, *signature)
        return function.structure.unflatten(record_all(FROM_JAX(function=function), operands))

    return wrapper
