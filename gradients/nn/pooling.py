"""Gradients of pooling. Like ReLU, max pooling selects but starts no mask."""

from __future__ import annotations

from gradtape.gradients import masks
from gradtape.gradients.define import factory, formulas
from gradtape.ops.nn.pooling import MAX_POOL, PICK, SUM_POOL, SUM_UNPOOL, UNPOOL
from gradtape.tape import ForwardOperation
from gradtape.tape.operation import GradientFunction
from gradtape.tape.record import record


@factory(MAX_POOL.name)
def _max_pool(operation: ForwardOperation) -> GradientFunction:
    unpool, position = UNPOOL(window=operation.attrs["window"]), operation.outputs[1]
    return lambda g, of_position: [record(unpool, g, position)]


formulas(UNPOOL.name, lambda g, _, position, out, window: record(PICK(window=window), g, position))
formulas(PICK.name, lambda g, _, position, out, window: record(UNPOOL(window=window), g, position))
formulas(SUM_POOL.name, lambda g, x, out, window: record(SUM_UNPOOL(window=window), g))
formulas(SUM_UNPOOL.name, lambda g, x, out, window: record(SUM_POOL(window=window), g))

masks.moves(UNPOOL.name, PICK.name, SUM_POOL.name, SUM_UNPOOL.name)
