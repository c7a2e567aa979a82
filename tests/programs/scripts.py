"""Random training scripts, as data, and the Hypothesis strategies that draw them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

STEPS = 4
RATE = 0.0625
SHAPES = [(2, 3), (3,), (), (2, 1), (1, 3), (4, 2, 3), (3, 3)]
TABLE_ROWS = [40] * 7 + [22_000]  # the last is large enough for its gradient to stay compact


class Line(NamedTuple):
    """One expression, and what is done with its result."""

    expression: str
    a: int = 0
    """How many values back the first operand is."""
    b: int = 1
    k: int = 0
    scale: float = 1.0
    use: str = "loss"


USES = ["loss"] * 4 + ["nothing"] * 3 + ["hold", "read", "no_grad", "assign", "assign_add"]


@dataclass(frozen=True)
class Script:
    """A loop of `STEPS` steps, each of which runs the lines under a tape and updates variables."""

    lines: tuple[Line, ...]
    shapes: tuple[tuple[int, ...], ...] = ((2, 3), (3,), (2, 3))
    """Those of two variables and of the batch."""
    dtypes: tuple[str, ...] = ("float64",) * 3
    table_rows: int = 40
    persistent: bool = False
    """Whether the tape also gives the gradient of the last value."""
    optimizer: bool = True
    holds_gradients: bool = False
    reads_each_step: bool = False
    slot_cap: int | None = None
    """If given, a flush comes whenever so few slots are pending, at whatever op that is."""

    @property
    def tolerance(self):
        """The error allowed in an array, as a share of its largest element, or of one."""
        return 1e-4 if "float32" in self.dtypes else 1e-11

    def data(self):
        """Return the first values of the variables, with the table last, and each step's batch."""
        rng = np.random.default_rng(0)
        shapes = [*self.shapes[:2], (self.table_rows, 3), *[self.shapes[2]] * STEPS]
        dtypes = [*self.dtypes[:2], self.dtypes[0], *[self.dtypes[2]] * STEPS]
        arrays = [rng.uniform(-1, 1, shape).astype(dtype) for shape, dtype in zip(shapes, dtypes)]
        return arrays[:3], arrays[3:]


def choices(expressions):
    """Return what each field of a line may be."""
    return {
        "expression": list(expressions),
        "a": [0, 1, 2, 3, 4, 5, 0],
        "b": [1, 0, 2, 3, 4, 5, 6],
        "k": range(6),
        "scale": [1.0, 0.5, -1.0, 0.0],
        "use": USES,
    }


def scripts(expressions):
    line = st.builds(Line, *map(st.sampled_from, choices(expressions).values()))
    mixed = st.tuples(*[st.sampled_from(["float32", "float64"])] * 3)
    return st.builds(
        Script,
        lines=st.lists(line, min_size=3, max_size=8).map(tuple),
        shapes=st.tuples(*[st.sampled_from(SHAPES)] * 3),
        dtypes=st.just(("float64",) * 3) | mixed,
        table_rows=st.sampled_from(TABLE_ROWS),
        persistent=st.booleans(),
        optimizer=st.booleans(),
        holds_gradients=st.booleans(),
        reads_each_step=st.booleans(),
        slot_cap=st.sampled_from([None, None, None, 5, 17, 40]),
    )


@st.composite
def twins(draw, expressions):
    """Draw a script, and one that differs in a single op, wire, attr, scalar, use or dtype."""

    def with_item(items, index, item):
        return (*items[:index], item, *items[index + 1 :])

    script = draw(scripts(expressions))
    field = draw(st.sampled_from(["k", "a", "b", "scale", "dtype", "use", "expression"]))
    if field == "dtype":
        index = draw(st.integers(0, 2))
        other = "float32" if script.dtypes[index] == "float64" else "float64"
        return script, replace(script, dtypes=with_item(script.dtypes, index, other))
    index = draw(st.integers(0, len(script.lines) - 1))
    line = script.lines[index]
    others = [x for x in choices(expressions)[field] if x != getattr(line, field)]
    line = line._replace(**{field: draw(st.sampled_from(others))})
    return script, replace(script, lines=with_item(script.lines, index, line))
