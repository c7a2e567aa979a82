"""Long tapes stay readable, and folding them invents and loses no dependency."""

import time

import numpy as np
import pytest

import gradtape as gt
from gradtape.display.graph import graph_of
from tests.api.display.pictures import node, titles


def test_a_loop_is_drawn_once_with_its_first_and_last_figures():
    x, rate = gt.Variable(1.0, name="x"), gt.Variable(1.001, name="rate")
    with gt.GradientTape() as tape:
        y = x
        for step in range(1000):
            y = y * rate + 0.0 * step
    drawing = tape.draw(values=True, gradients=y)
    assert titles(drawing, "op", "box") == ["1,000 times", "Add", "Mul"]
    assert node(drawing, "Mul")[1:] == [
        f"= 1.001 → {1.001**1000:.4g}",
        f"|grad| {1.001**999:.3g} → 1",
    ]
    assert node(drawing, "rate")[2] == f"|grad| {1000 * 1.001**999:.3g}"

    graph = graph_of(tape.operations, fold=True, max_ops=60)
    carried = [
        (e.source.operations[0].name, e.target.operations[0].name) for e in graph.edges if e.carried
    ]
    assert carried == [("Add", "Mul")]
    assert [len(n.boxes) for n in graph.nodes if n.kind == "variable"] == [0, 0]


@pytest.mark.parametrize("inner", [10, 500])
def test_loops_nest(inner):
    with gt.GradientTape() as tape:
        y = gt.Variable(1.0)
        for _ in range(7):
            y = gt.exp(y)
            for _ in range(inner):
                y = gt.sin(y)
    assert titles(tape.draw(), "op", "box") == sorted([f"{inner} times", "7 times", "Exp", "Sin"])


def test_short_stretches_are_not_folded_and_folding_can_be_turned_off():
    def chain(length):
        with gt.GradientTape() as tape:
            y = gt.Variable(1.0)
            for _ in range(length):
                y = gt.sin(y)
        return tape

    assert titles(chain(3).draw(), "op", "box") == ["Sin", "Sin_1", "Sin_2"]
    assert len(titles(chain(30).draw(fold=False), "op", "box")) == 30


def transformer(scope):
    def weights(name, *shape):
        return gt.Variable(np.ones(shape, np.float32), name=name)

    with gt.GradientTape() as tape:
        h = weights("table", 50, 8)[np.zeros((2, 5), int)] + weights("positions", 5, 8)
        for index in range(12):
            with scope(f"block{index}"):
                with scope("attention"):
                    qkv = gt.unstack((h @ weights("qkv", 8, 24)).reshape(2, 5, 3, 2, 4), axis=2)
                    h = h + gt.nn.attention(*qkv, causal=True).reshape(h.shape)
                with scope("mlp"):
                    h = h + gt.nn.gelu(h @ weights("up", 8, 32)) @ weights("down", 32, 8)
        gt.mean(h)
    return tape


def test_a_transformer_shows_one_block():
    tape = transformer(gt.name_scope)
    drawing = tape.draw()
    assert titles(drawing, "box") == ["12 times", "attention", "block0 → block11", "mlp"]
    assert len(titles(drawing, "op")) == (len(tape.operations) - 3) / 12 + 3
    assert node(drawing, "block0/mlp/up") == ["… block11/mlp/up", "12 of float32[8, 32]"]

    closed = tape.draw(max_ops=10)
    assert titles(closed, "scope") == ["attention", "mlp"]
    assert node(closed, "mlp") == ["4 ops", "float32[2, 5, 8]"]

    unnamed = transformer(lambda name: np.errstate())
    assert titles(unnamed.draw(), "box") == ["12 times"]


def test_an_op_with_very_many_inputs_has_few_edges():
    with gt.GradientTape() as tape:
        gt.stack([gt.Variable(1.0) for _ in range(500)])
    assert len(titles(tape.draw(), "variable")) == 7


def test_a_densely_wired_tape_is_cut_down_until_its_edges_can_be_followed():
    with gt.GradientTape() as tape:
        layers = [gt.Variable(1.0)]
        for index in range(50):
            with gt.name_scope(f"layer{index}"):
                layers.append(gt.sin(gt.add_n(layers)))
    drawing = tape.draw()
    assert drawing.svg.count('class="edge"') <= 150 and len(titles(drawing, "omitted")) == 1


@pytest.mark.parametrize("seed", range(25))
def test_the_edges_are_exactly_those_of_the_tape(seed):
    rng = np.random.default_rng(seed)
    functions = [gt.add, gt.multiply, gt.subtract]

    def program(depth):
        if depth == 0 or rng.random() < 0.3:
            f, back = functions[rng.integers(3)], rng.integers(1, 4)
            return lambda: values.append(f(values[-1], values[-back]))
        parts = [program(depth - 1) for _ in range(rng.integers(1, 4))]
        rounds, named = rng.integers(1, 6), rng.random() < 0.5

        def run():
            for index in range(rounds):
                with gt.name_scope(f"part{index}") if named else np.errstate():
                    for part in parts:
                        part()

        return run

    values = [gt.Variable(1.0) for _ in range(3)]
    with gt.GradientTape() as tape:
        for _ in range(3):
            program(3)()
    operations, limit = tape.operations, int(rng.choice([1, 8, 60]))
    graph = graph_of(operations, fold=True, max_ops=limit)
    node_of = {id(op.outputs[0]): n for n in graph.nodes for op in n.operations}
    assert sum(len(n.operations) for n in graph.nodes) == len(node_of) == len(operations)
    assert sum(bool(n.operations) for n in graph.nodes) <= limit
    for n in graph.nodes:
        assert n.kind != "op" or len({op.op_name for op in n.operations}) == 1
    expected = {
        (node_of[id(x)], node_of[id(op.outputs[0])])
        for op in operations
        for x in op.inputs
        if id(x) in node_of
    }
    drawn = {(e.source, e.target) for e in graph.edges if e.source.operations}
    assert {(a, b) for a, b in expected if a is not b or a.kind == "op"} <= drawn <= expected
    assert tape.draw(max_ops=limit).svg.count('class="edge"') == len(graph.edges)


@pytest.mark.parametrize("repetitive", [True, False])
def test_100_000_ops_take_a_few_seconds(repetitive):
    choices = (
        np.arange(100_000) % 2 if repetitive else np.random.default_rng(0).integers(2, size=100_000)
    )
    with gt.GradientTape() as tape:
        y = gt.Variable(1.0)
        for choice in choices.tolist():
            y = gt.sin(y) if choice else gt.cos(y)
    start = time.process_time()
    drawing, table = tape.draw(), tape._repr_html_()
    assert time.process_time() - start < 15
    assert "100,000 operations" in table and len(table) + len(drawing.svg) < 40_000
    assert len(titles(drawing, "omitted")) == (not repetitive)
