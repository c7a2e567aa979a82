"""A rewrite pass for the backward passes of networks. It changes only the order of sums."""

from __future__ import annotations

from collections.abc import Sequence

from gradtape.ops.nn.activations import RELU_GRAD
from gradtape.ops.nn.pooling import MAX_POOL, UNPOOL
from gradtape.ops.reductions.basic import SUM
from gradtape.tape.engine import Kernel, Op, Program, Rewriter, passes


class _Streamliner(Rewriter):
    def rewrite(self, kernel: Kernel, *operands: int) -> Sequence[int]:
        if kernel.op is RELU_GRAD and (results := self._relu_before_unpooling(*operands)):
            return results
        if _sums_each_channel(kernel) and (unpool := self.made_by(UNPOOL, operands[0])):
            return self._add(kernel.op, unpool.operands[0])  # unpooling keeps each channel's total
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


def _sums_each_channel(kernel: Kernel) -> bool:
    """Say whether a kernel sums over every axis but the last, as the gradient of a bias does."""
    op = kernel.op
    return op.name == SUM.name and op.attrs["axis"] == tuple(range(kernel.inputs[0].ndim - 1))


def streamline_gradients(program: Program) -> Program:
    """Do less work in the gradients of what comes before a max pool."""
    if any(instruction.kernel.op.name == UNPOOL.name for instruction in program.instructions):
        return _Streamliner(program).program
    return program


passes.insert(0, streamline_gradients)
