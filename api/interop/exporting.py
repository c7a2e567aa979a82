"""`to_jax`: a function of tensors as a function of JAX arrays, which keeps our gradients."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero

from gradtape import ops
from gradtape.gradients.control.bodies import pull_back
from gradtape.tape import Tensor
from gradtape.tape.engine import Array, Program, Spec, spec_of
from gradtape.tape.engine.op import Kernel
from gradtape.tape.masks import plain
from gradtape.tape.replay import Body
from gradtape.tape.tensor import Operand
from gradtape.tape.tracing import Tracing
from gradtape.transforms.nests import OnLeaves

__all__ = ["to_jax"]


def to_jax(f: Callable[..., Any]) -> Callable[..., Any]:
    """Return `f` as a function of JAX arrays, for `jax.jit`, `jax.grad` and `jax.vmap`.

    >>> import jax
    >>> float(jax.jit(jax.grad(gt.to_jax(lambda x: gt.divide_no_nan(1.0, x))))(0.0))
    0.0

    Arguments and results may be nests. The gradients are gradtape's, in reverse mode and to any
    order. `f` is traced: it cannot read its arguments' values, assign variables or draw random
    numbers. Variables that it uses are constants to JAX.
    """

    @functools.wraps(f, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        leaves = jax.tree.leaves((args, kwargs))
        traced = [i for i, x in enumerate(leaves) if isinstance(x, jax.Array | np.ndarray)]
        arrays = [jnp.asarray(leaves[index]) for index in traced]
        flat = OnLeaves(lambda args, kwargs: f(*args, **kwargs), (args, kwargs), traced)
        results = _trace_and_call(flat, arrays, list(map(_spec, arrays)))
        return flat.result.unflatten(results)

    return wrapper


def _spec(array: Array) -> Spec:
    # That is what `jax.jit` makes of a Python float, which must not widen a float32 tensor.
    number = jax.typeof(array).weak_type and array.dtype == np.float64 and not array.shape
    return spec_of(array.shape, array.dtype, True) if number else spec_of(array.shape, array.dtype)


def _trace_and_call(
    function: Callable[..., Sequence[Tensor]], arguments: Sequence[Array], specs: Sequence[Spec]
) -> list[Array]:
    """Apply a function of tensors to JAX's arrays. Its gradient is another call of this."""
    tracing = Tracing("to_jax", function, specs)
    program = tracing.script.program
    _check(tracing)
    captured = map(_constant, tracing.captured, program.input_specs[len(specs) :])

    call = jax.custom_vjp(lambda *inputs: _run(program, inputs))

    def forward(*primals: Any) -> tuple[list[Array], Any]:
        inputs = [x.value for x in primals]
        wanted = {i: None for i, x in enumerate(primals) if x.perturbed and _inexact(x.value)}
        return call(*inputs), (inputs, wanted)  # only arrays and nests pass, so indices are keys

    def backward(saved: Any, cotangents: Sequence[Array]) -> tuple[Array | None, ...]:
        inputs, wanted = saved
        gradients = _gradients(tracing, inputs, list(wanted), cotangents)
        return tuple(map(dict(zip(wanted, gradients)).get, range(len(inputs))))

    call.defvjp(forward, backward, symbolic_zeros=True)
    return list(call(*arguments, *captured))


def _gradients(
    tracing: Tracing, inputs: Sequence[Array], wanted: Sequence[int], cotangents: Sequence[Array]
) -> list[Array]:
    """Return the gradients of the `wanted` inputs of a traced function."""
    program, count = tracing.script.program, len(inputs)
    seeds = {i: g for i, g in enumerate(cotangents) if type(g) is not SymbolicZero and _inexact(g)}

    def gradients(*tensors: Tensor) -> list[Tensor]:
        # JAX's complex gradients are the conjugates of ours.
        given = dict(zip(seeds, map(ops.conj, tensors[count:])))
        upstream = list(map(given.get, range(len(cotangents))))
        results = pull_back(Body((), tracing), tensors[:count], wanted, upstream)
        return [
            ops.zeros_like(tensors[index]) if g is None else ops.conj(plain(g))
            for index, g in zip(wanted, results)
        ]

    specs = [*program.input_specs, *(program.specs[program.outputs[index]] for index in seeds)]
    return _trace_and_call(gradients, [*inputs, *seeds.values()], specs)


def _inexact(array: Array) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def _check(tracing: Tracing) -> None:
    """Raise if JAX would silently do something else than the traced function did."""
    if tracing.written:
        variable = next(iter(tracing.written))
        raise ValueError(
            f"to_jax: the function assigns variable {variable.name!r}, but a JAX function has no "
            "state; return new values, and take random numbers as arguments"
        )
    if jax.config.jax_enable_x64:
        return
    program = tracing.script.program
    kernels = [instruction.kernel for instruction in program.instructions]
    uses = [(f"op {k.op.name} works on", spec) for k in kernels for spec in k.inputs + k.outputs]
    uses += [("a result is", program.specs[slot]) for slot in program.outputs]
    for use, spec in uses:
        if spec.dtype in (np.float64, np.complex128, np.uint64):
            raise TypeError(
                f"to_jax: {use} {spec}, which JAX would narrow to 32 bits; call the function "
                "inside `with jax.enable_x64(True):`, or keep to float32"
            )


def _constant(x: Any, spec: Spec) -> Array:
    """Return the value of a number, a tensor or a variable that a traced function captured."""
    if isinstance(x, Operand) and x._taped():
        raise TypeError(
            "to_jax: the function uses a tensor or variable that an open tape is tracking, and "
            "its gradient would be cut; call it outside the tape, or under gt.no_grad()"
        )
    value = np.array(x._read() if isinstance(x, Operand) else x, spec.dtype)
    narrow = value.astype(jax.dtypes.canonicalize_dtype(spec.dtype))
    if not (spec.inexact or np.array_equal(value, narrow)):
        raise OverflowError(
            f"to_jax: the function uses integers that do not fit in {narrow.dtype}; call it "
            "inside `with jax.enable_x64(True):`"
        )
    return narrow


def _run(program: Program, inputs: Sequence[Array]) -> list[Array]:
    with warnings.catch_warnings(), jax.numpy_rank_promotion("allow"):
        # Outside 64-bit mode our int64 indices become int32, as JAX's own are.
        warnings.filterwarnings("ignore", "Explicitly requested dtype")
        return program.apply(list(map(jnp.asarray, inputs)), _lower)


def _lower(kernel: Kernel, *arrays: Array) -> list[Array]:
    results = kernel.lower(*arrays)
    if verify := kernel.op.verify:  # or an index that is out of range would be clamped
        jax.debug.callback(lambda found: verify(np.asarray(found), **kernel.op.attrs), results[-1])
    return results
