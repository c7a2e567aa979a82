"""Ops, and the kernels that they become once the specs of their operands are known."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from gradtape.tape.engine import backend
from gradtape.tape.engine.spec import Array, DType, Spec, spec_of

if TYPE_CHECKING:
    from gradtape.tape.engine.program import Program

# Estimated microseconds of running one op cold. They only need to be in proportion to the cost
# of compiling, in `hotness.py`.
_NUMPY_CALL_COST = 1.0
_XLA_CALL_COST = 40.0
_ELEMENT_COST = 0.0003

HEAVY = 1_000.0
"""Beside a kernel of this cost, all of the engine's bookkeeping is negligible."""

_BYTES_WORTH_FREEING = 16 << 10


@dataclass(frozen=True, eq=False)
class Op:
    """An operation with its attrs. Cache keys hash it by identity."""

    name: str
    compute: str | Callable[..., Any]
    """`compute(xp, *arrays, **attrs)`, where `xp` is `numpy` or `jax.numpy`; or the name of a
    function that both have. It returns an array, or a sequence of them, of the inferred specs."""
    infer: Callable[..., Spec | tuple[Spec, ...]] | None = None
    """`infer(*specs, **attrs)` gives the spec of the result, or a tuple of specs, and raises for
    operands that do not fit. By default JAX works it out from `compute`, in about a millisecond."""
    cast: Callable[..., Sequence[DType]] | None = None
    """`cast(*specs, **attrs)` gives the dtype that each operand is converted to beforehand."""
    xla_only: bool = False
    """True if `compute` must never be given NumPy."""
    verify: Callable[..., None] | None = None
    """`verify(last_result, **attrs)` raises if the operands' values were invalid. Such an op
    always runs, and nothing that its program computed is stored until it has passed."""
    opaque: bool = False
    """True if XLA runs it as a kernel of its own, which it never fuses into another."""
    sparse: bool = False
    """True if it spreads its operands over zeros, so that they are a compact form of its result."""
    size: int = 1
    """How many ops' worth of compilation it costs."""
    attrs: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, **attrs: Any) -> Op:
        """Return this op with the given attrs: the same object for the same hashable values."""
        return _with_attrs(self, **attrs)


@lru_cache(maxsize=8192, typed=True)
def _with_attrs(op: Op, /, **attrs: Any) -> Op:
    return replace(op, attrs=attrs)


class Kernel:
    """An op applied to operands of given specs. Get one from `kernel_for`."""

    body: Program | None = None
    """The program that it stands for, if it is a `Call`."""
    has_shortcut = False
    """True for a call that, once compiled, can run without being recorded."""
    heavy = False
    weight = 1
    """How many ops it keeps in memory."""

    def __init__(self, op: Op, operands: tuple[Spec, ...]) -> None:
        self.op = op
        dtypes = op.cast(*operands, **op.attrs) if op.cast else [x.dtype for x in operands]
        self.inputs = tuple(spec_of(x.shape, dtype) for x, dtype in zip(operands, dtypes))
        """The operands' specs after casting."""
        self.operands = tuple(new if x.weak else x for x, new in zip(operands, self.inputs))
        """The specs in which operands arrive. A weak scalar is converted as it is loaded."""
        inferred = op.infer(*self.inputs, **op.attrs) if op.infer else self._ask_jax()
        self.multiple = not isinstance(inferred, Spec)
        self.outputs = (inferred,) if isinstance(inferred, Spec) else inferred

        specs = self.inputs + self.outputs
        _require_room(op, specs)
        # NumPy accumulates half precision in half precision: 1,000 bfloat16 ones sum to 256.
        half = any(x.kind == "f" and x.dtype.itemsize == 2 for x in specs)
        self.on_numpy = not (op.xla_only or half) and backend.on_cpu()
        self.verified = op.verify is not None
        self.cost = self._estimate_cost()
        """The estimated microseconds of running it cold."""
        self.heavy = self.cost >= HEAVY or not self.on_numpy
        self.reads_much = any(x.nbytes >= _BYTES_WORTH_FREEING for x in self.operands)

    def _estimate_cost(self) -> float:
        work = _ELEMENT_COST * sum(x.size for x in self.inputs + self.outputs)
        work *= bool(self.inputs)  # a constant is only a view
        return self.op.size * (_NUMPY_CALL_COST + work) if self.on_numpy else _XLA_CALL_COST + work

    @property
    def needs_compiling(self) -> bool:
        """Whether even running it cold would take a compilation."""
        return not (self.on_numpy or "run" in vars(self))

    def _bind(self, xp: Any) -> Callable[..., Any]:
        compute = self.op.compute
        function = getattr(xp, compute) if isinstance(compute, str) else partial(compute, xp)
        return partial(function, **self.op.attrs) if self.op.attrs else function

    def _ask_jax(self) -> Spec | tuple[Spec, ...]:
        structs = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in self.inputs]
        with backend.own_scope():
            result = jax.eval_shape(self._bind(jnp), *structs)
        if isinstance(result, tuple | list):
            return tuple(spec_of(x.shape, np.dtype(x.dtype)) for x in result)
        return spec_of(result.shape, np.dtype(result.dtype))

    def lower(self, *arrays: Array) -> list[Array]:
        """Apply the op to JAX tracers."""
        result = self._bind(jnp)(*[x.astype(s.dtype) for x, s in zip(arrays, self.inputs)])
        results = result if self.multiple else [result]
        return [jnp.asarray(x).astype(spec.dtype) for x, spec in zip(results, self.outputs)]

    @cached_property
    def run(self) -> Callable[..., Any]:
        """The function that applies the op at once, returning what `compute` returns."""
        function = self._on_numpy() if self.on_numpy else self._on_xla()
        verify = self.op.verify
        if verify is None:
            return function

        def run_and_verify(*arrays: Array) -> Any:
            results = function(*arrays)
            verify(np.asarray(results[-1]), **self.op.attrs)
            return results

        return run_and_verify

    def _on_numpy(self) -> Callable[..., Any]:
        function = self._bind(np)
        dtypes = [x.dtype for x in self.inputs]
        if dtypes == [x.dtype for x in self.operands]:
            return function
        return lambda *arrays: function(*map(np.asarray, arrays, dtypes))

    def _on_xla(self) -> Callable[..., Any]:
        compiled = backend.jit(self.lower)

        def run(*arrays: Array) -> Any:
            backend.require_xla()
            with backend.own_scope():
                results = compiled(*arrays)
            if backend.on_cpu():
                results = [np.asarray(x) for x in results]
            return results if self.multiple else results[0]

        return run


def _require_room(op: Op, specs: Sequence[Spec]) -> None:
    """Refuse at the user's line what the system might grant, and then kill the process for."""
    for spec in specs:
        if spec.nbytes > backend.memory_bytes():
            raise MemoryError(
                f"{op.name}: a tensor of {spec} takes {spec.nbytes / 2**30:,.1f} GiB, and there "
                f"are {backend.memory_bytes() / 2**30:,.1f} GiB of memory; check the shapes for "
                "an unintended broadcast, or work in pieces"
            )


@lru_cache(maxsize=4096)
def kernel_for(op: Op, operands: tuple[Spec, ...]) -> Kernel:
    """Return the shared kernel of `op` on such operands, or raise an error that names the op."""
    try:
        return Kernel(op, operands)
    except (IndexError, TypeError, ValueError) as error:
        kind = next(k for k in (ValueError, IndexError, TypeError) if isinstance(error, k))
        raise kind(f"{op.name}: {error}") from None
