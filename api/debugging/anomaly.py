"""`detect_anomaly`: remember where each NaN came from, and raise when one counts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from gradtape.debugging.blame import explain, origin_of
from gradtape.debugging.lineage import Node, Value
from gradtape.debugging.notes import ByTensor, Line
from gradtape.debugging.observer import Event, Listener, array_of, listening
from gradtape.tape import Tensor


class AnomalyError(FloatingPointError):
    """A NaN reached something that counts, under `gt.detect_anomaly`."""

    op_name: str
    """The op that made it. For a NaN of a backward pass, the forward op."""
    line: Line | None
    """The `file`, `number` and `text` of the user's line that recorded that op, if known."""
    backward: bool
    """Whether the NaN was made in a backward pass."""


class _Detector(Listener):
    def __init__(self) -> None:
        self.suspects: ByTensor[Value] = ByTensor()
        """The tensors that hold a NaN or an infinity."""

    def ran(self, event: Event) -> None:
        known = map(self.suspects.get, event.operands)
        operands = [value or Value(array) for value, array in zip(known, event.arrays())]
        node = Node(event.kernel, event.note, operands)
        values = node.values(list(map(array_of, event.results, event.kernel.outputs)))
        for result, value in zip(event.results, values):
            if value.node or value.infinite_since:
                self.suspects.put(result, value)
        if not any(value.node for value in values):
            node.mask_operands()
            return
        node.operands = [
            x if variable is None else replace(x, variable=variable.name)
            for x, variable in zip(operands, event.variables)
        ]
        node.forward_inputs = [array_of(x, spec) for x, spec in event.forward_inputs]

    def reached(self, tensor: Tensor, what: str) -> None:
        value = self.suspects.get(tensor)
        if value and value.node:
            raise _error(value, what)

    def finish(self) -> None:
        for value in reversed(self.suspects.values()):
            if value.node and not value.node.masked:
                raise _error(value, "a tensor that is still held at the end of the block")


def _error(value: Value, reached: str) -> AnomalyError:
    origin = origin_of(value)
    note = origin.node.note
    error = AnomalyError(explain(origin, reached))
    error.op_name, error.backward = note.root.name, note.forward is not None
    error.line = note.root.line
    assert value.node is not None
    value.node.masked = True  # if the caller catches this, the end of the block says no more
    value.node.mask_operands()
    return error


@contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise `AnomalyError` for a NaN that matters, naming the op and the line that made it.

    A NaN matters once it reaches a gradient or its target, a variable, a value that is read, or a
    tensor that outlives the block. The error comes before any variable changes.

    >>> x = gt.Variable([4.0, -1.0], name="x")
    >>> with gt.detect_anomaly():
    ...     gt.where(x > 0, gt.sqrt(x), 0).tolist()
    [2.0, 0.0]
    >>> with gt.detect_anomaly():
    ...     x.assign(2 * gt.sqrt(x))
    Traceback (most recent call last):
    gradtape.debugging.anomaly.AnomalyError: Sqrt made a NaN, and it reached variable 'x', ...

    The block watches this thread, and runs op by op.
    """
    detector = _Detector()
    try:
        with listening("detect_anomaly", detector):
            yield
        detector.finish()
    finally:
        detector.suspects.clear()
