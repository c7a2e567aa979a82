"""A rewrite pass for the backward passes of networks. It changes only the order of sums."""

from __future__ import annotations

from collections.abc import Sequence

from gradtape.ops.nn.activations import RELU_GRAD
from gradtape.ops.nn.fusion import summed
from gradtape.ops.nn.pooling import MAX_POOL, UNPOOL
from gradtape.ops.reductions.basic import SUM
from gradtape.tape.engine import Kernel, Op, Program, Rewriter, passes

_SUM_ROWS = Op(
    "BiasAddGrad",
    lambda xp, x, axis, spec: summed(xp, x, axis).reshape(spec.shape),
    lambda x, axis, spec: spec,
)


class _Streamliner(Rewriter):
    def rewrite(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        if kernel.op is RELU_GRAD and (results := self._relu_before_unpooling(*operands)):
            return results
        if _sums_leading_axes(kernel):
            return self._bias_gradient(kernel, *operands)
        return self.keep(kernel, *operands)

    def _add(self, op: Op, *operands: int) -> Sequence[int]:
        return self.rewrite(self.kernel(op, *operands), *operands)

    def _relu_before_unpooling(self, g: int, y: int) -> Sequence[int] | None:
        """Only the winners of `max_pool(relu(x))` get a gradient, so only they need testing.

        The backward pass then reads nothing of the full size, and XLA need never store it.
        """
        if not (unpool := self.made_by(UNPOOL, g)):
            return None
        pooled_g, position = unpool.operands
        pool = self.made_by(MAX_POOL, position)
        if not pool or pool.operands[0] != y:
            return None
        return self._add(
            unpool.kernel.op, *self._add(RELU_GRAD, pooled_g, pool.results[0]), position
        )

    def _bias_gradient(self, kernel: Kernel, g: int) -> Sequence[int]:
        """Sum over several leading axes, before unpooling if possible."""
        axis = kernel.op.attrs["axis"]
        if len(axis) == kernel.inputs[0].ndim - 1 and (unpool := self.made_by(UNPOOL, g)):
            return self._add(kernel.op, unpool.operands[0])  # unpooling keeps each channel's total
        return self._add(_SUM_ROWS(axis=axis, spec=kernel.outputs[0]), g)


def _sums_leading_axes(kernel: Kernel) -> bool:
    if kernel.op.compute is not SUM.compute or not kernel.inputs[0].inexact:
        return False
    axis = kernel.op.attrs["axis"]
    return 1 < len(axis) < kernel.inputs[0].ndim and bool(axis[-1] == len(axis) - 1)


def streamline_gradients(program: Program) -> Program:
    """Do less work in the gradients of pooling and of biases."""
    kernels = {instruction.kernel for instruction in program.instructions}
    if any(kernel.op.compute is UNPOOL.compute or _sums_leading_axes(kernel) for kernel in kernels):
        return _Streamliner(program).program
    return program


passes.insert(0, streamline_gradients)
