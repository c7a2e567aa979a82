"""A seeded sample of random programs. `make soak` checks 20,000."""

from dataclasses import replace

import pytest

import gradtape as gt
from gradtape.tape.engine import passes
from tests.programs.checks import check_compiled, check_op_by_op, check_sample
from tests.programs.scripts import Line, Script
from tests.programs.vocabulary import OP_BY_OP


def test_every_expression():
    for k, name in enumerate(OP_BY_OP):
        check_op_by_op(Script((Line(name, k=k % 6),), dtypes=("float32", "float64", "float32")))


def test_random_twins_op_by_op():
    assert check_sample(60, random_seed=0)["programs"] == 120


def test_random_twins_compiled():
    assert check_sample(3, random_seed=0, compiled=True)["also compiled"] == 6


def test_a_program_that_every_pass_changes():
    lines = Line("lookup", k=1), Line("pool", k=1), Line("divide"), Line("network", k=1)
    lines += (Line("rows", k=1),)
    assert check_compiled(Script(lines, table_rows=22_000)) == {p.__name__ for p in passes}


def test_a_program_that_maps_and_scans():
    script = Script((Line("vmap"), Line("scan")), holds_gradients=True)
    for k in (0, 1):
        check_op_by_op(replace(script, lines=tuple(line._replace(k=k) for line in script.lines)))


def test_a_slightly_wrong_gradient_is_noticed(monkeypatch):
    wrong = gt.custom_gradient(lambda x: (gt.sin(x), lambda g: g * gt.cos(x) * (1 + 1e-8)))
    monkeypatch.setattr("tests.programs.vocabulary.sine", wrong)
    with pytest.raises(AssertionError, match="d loss"):
        check_op_by_op(Script((Line("custom gradient"),)))


def test_a_reshape_to_the_same_shape_under_no_grad():
    check_op_by_op(Script((Line("add"), Line("reshape", k=3, use="no_grad"))))
