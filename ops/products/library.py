"""Which of XLA's two libraries multiplies a program's matrices on the CPU."""

from __future__ import annotations

from gradtape.ops.products.matmul import MATMUL
from gradtape.tape.engine import Kernel, Program, backend
from gradtape.tape.engine.passes import cpu_tunings

_TALL, _NARROW = 512, 100


def _lengths(kernel: Kernel) -> list[int]:
    """Return a product's three lengths, shortest first. The rows of a dense layer count as one."""
    (a, b), (result,) = kernel.inputs, kernel.outputs
    if b.ndim != 2 or not result.size:
        return [0, 0, 0]
    rows = result.size // result.shape[-1]
    return sorted([rows, a.size // rows, result.shape[-1]])


def choose_library(program: Program) -> dict[str, object]:
    """Use Eigen if most of the work is on many short rows, where it is up to 1.6 times as fast.

    On anything else YNNPACK is as fast, or up to twice as fast.
    """
    balance = 0
    for instruction in program.instructions:
        if instruction.kernel.op.name == MATMUL.name:
            short, middle, long = _lengths(instruction.kernel)
            balance += short * middle * long * (1 if long >= _TALL and middle <= _NARROW else -1)
    # With nothing left that YNNPACK may take, XLA turns to Eigen.
    return {backend.LIBRARY_FUSIONS: ""} if balance > 0 else {}


cpu_tunings.append(choose_library)
