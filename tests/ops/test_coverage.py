"""No op and no public function goes without a gradient and a row in the table."""

import inspect

from hypothesis import given, settings
from hypothesis import strategies as st

import gradtape as gt
from gradtape import ops
from gradtape.tape.engine import clear_caches
from gradtape.tape.engine.trace import Trace
from gradtape.tape.table import definitions
from tests.ops.test_table import ROWS, Case, dtypes_of, gradient_of


def test_every_op_has_a_gradient_or_says_that_it_has_none():
    assert [name for name in definitions if name not in gt.default_registry] == []


def test_every_public_function_has_a_row():
    tested = {function for row in ROWS for function in (row.function, *row.covers)}
    families = [ops.surface, *(f.surface for f in (ops.fft, ops.linalg, ops.nn, ops.special))]
    missing = [
        name
        for family in families
        for name, function in vars(family).items()
        if inspect.isfunction(function) and function not in tested
    ]
    assert missing == []


def test_every_op_is_recorded_by_some_row_or_by_its_derivatives(monkeypatch):
    recorded = set()
    extend = Trace.extend

    def spy(*arguments):
        step = extend(*arguments)
        recorded.add(step.kernel.op.name)
        return step

    monkeypatch.setattr(Trace, "extend", spy)
    clear_caches()

    @settings(max_examples=2)
    @given(data=st.data())
    def record(row, dtype, data):
        case = Case(row, data, [dtype])
        with gt.GradientTape():  # under which no sub-program hides its ops
            (gradient_of(case) if case.inputs else case)(*case.inputs)
            if row.function is gt.linalg.det:  # which has an op for its second derivative
                gradient_of(gradient_of(case))(*case.inputs)

    for row in ROWS:
        for dtype in dtypes_of(row, count=1):
            record(row, dtype)
    assert sorted(set(definitions) - recorded) == []
