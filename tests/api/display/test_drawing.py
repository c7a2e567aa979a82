"""`tape.draw()`: what a picture shows, and that drawing it changes nothing."""

import itertools
import runpy
import sys

import numpy as np
import pygraphviz
import pytest

import gradtape as gt
from tests.api.display.pictures import AWKWARD_NAMES, SVG, groups, node, spelled_out, texts, titles
from tests.support import ROOT


def layer():
    w = gt.Variable(np.full((3, 2), 0.5), name="w")
    with gt.GradientTape() as tape:
        with gt.name_scope("hidden"):
            h = np.ones((4, 3)) @ w
        loss = gt.sum(h * 2.0)
    return tape, loss, w


def test_a_picture_has_ops_variables_shapes_skipped_inputs_and_scopes():
    drawing = layer()[0].draw()
    assert titles(drawing, "op") == ["MatMul", "Mul", "Sum"]
    assert (node(drawing, "MatMul"), node(drawing, "w")) == (["float64[4, 2]"], ["float64[3, 2]"])
    assert titles(drawing, "constant") == ["2", "float64[4, 3]"]
    assert titles(drawing, "box") == ["hidden"]
    dashed = [edge[0].get("stroke-dasharray") is not None for edge in groups(drawing, "edge")]
    assert (len(dashed), sum(dashed)) == (5, 2)
    assert drawing._repr_svg_() == drawing.svg and "3 operations" in repr(drawing)


def test_values_and_gradients_are_shown_and_the_tape_is_not_used_up(mode):
    tape, loss, w = layer()
    drawing = tape.draw(values=True, gradients=loss)
    assert node(drawing, "Sum")[1:] == ["= 24", "|grad| 1"]
    assert node(drawing, "MatMul")[1:] == ["= all 1.5", f"|grad| {2 * 8**0.5:.3g}"]
    assert node(drawing, "w")[1:] == ["= all 0.5", f"|grad| {8 * 6**0.5:.3g}"]
    assert tape.gradient(loss, w).tolist() == [[8.0, 8.0]] * 3


def test_faults_dead_ends_and_tiny_gradients_are_told_apart():
    x, y = gt.asarray([-1.0, 1.0, 4.0, 9.0]), gt.Variable([3j, 4.0], name="y")
    with gt.GradientTape() as tape:
        tape.watch(x)
        gt.exp(x)
        loss = gt.sum(gt.sqrt(x)) + 1e-200 * gt.mean(gt.abs(y))
    drawing = tape.draw(values=True, gradients=loss)
    assert node(drawing, "Sqrt")[1] == "= 1 NaN"
    assert node(drawing, "watched")[1:] == ["= -1 to 9", "|grad| nan"]
    assert node(drawing, "Exp")[2] == "no gradient"
    assert node(drawing, "y")[1:] == ["= [0+3j, 4+0j]", "|grad| 7.07e-201"]


def test_drawing_inside_open_tapes_changes_no_result(mode):
    def run(draw):
        gt.random.seed(0)
        x, calls = gt.Variable(2.0), gt.Variable(0, trainable=False)

        @gt.custom_gradient
        def noisy_identity(x):
            def backward(g):
                calls.assign_add(1)
                return g * (1 + gt.random.uniform(()))

            return x, backward

        with gt.GradientTape() as outer:
            with gt.GradientTape() as inner:
                y = noisy_identity(x) ** 3
                if draw:
                    inner.draw(values=True, gradients=y)
            counts = len(outer.operations), len(inner.operations)
            slope = inner.gradient(y, x)
        return counts, slope.item(), outer.gradient(slope, x).item(), calls.item()

    assert run(draw=True) == run(draw=False)


def test_drawing_a_nan_that_is_masked_is_no_anomaly():
    x = gt.Variable(-1.0)
    with gt.detect_anomaly():
        with gt.GradientTape() as tape:
            y = gt.where(x > 0, gt.sqrt(x), 0)
        assert node(tape.draw(values=True, gradients=y), "Sqrt")[1:] == ["= nan", "|grad| 0"]
        assert tape.gradient(y, x).item() == 0


def test_drawing_the_structure_runs_nothing():
    tape, _, _ = layer()
    before = gt.stats().cold_runs
    tape.draw(), repr(tape)
    assert gt.stats().cold_runs == before


@pytest.mark.parametrize("name", AWKWARD_NAMES, ids=range(len(AWKWARD_NAMES)))
def test_names_stay_text_in_svg_and_dot(name):
    x, op = gt.Variable(1.0, name=name), gt.define_op(name, lambda x: x)
    scope = name.replace("/", "")
    with gt.GradientTape() as tape, gt.name_scope(scope):
        op(x)
    drawing = tape.draw()
    expected = [spelled_out(name), spelled_out(name), spelled_out(scope)]
    assert [titles(drawing, kind)[0] for kind in ("variable", "op", "box")] == expected

    by_graphviz = pygraphviz.AGraph(string=drawing.dot).draw(format="svg", prog="dot")
    drawing = gt.display.Drawing(by_graphviz.decode(), "", "")
    assert titles(drawing, "node", "cluster") == sorted(expected)
    assert len(groups(drawing, "edge")) == 1


def test_no_two_nodes_overlap_and_all_are_inside_the_picture():
    tape, loss, _ = layer()
    drawing = tape.draw(values=True, gradients=loss)
    rectangles = [group.find(f"{SVG}rect") for group in groups(drawing, "op", "variable", "box")]
    boxes = [[float(r.get(key)) for key in ("x", "y", "width", "height")] for r in rectangles]
    assert min(min(x, y) for x, y, _, _ in boxes) > -1
    for (x, y, w, h), (u, v, s, t) in itertools.combinations(boxes, 2):
        assert x + w <= u or u + s <= x or y + h <= v or v + t <= y


def test_saving(tmp_path):
    drawing = layer()[0].draw()
    for suffix in ("svg", "dot"):
        drawing.save(tmp_path / f"tape.{suffix}")
        assert (tmp_path / f"tape.{suffix}").read_text("utf-8") == getattr(drawing, suffix)
    with pytest.raises(ValueError, match=r"cannot write 'tape\.png'; end the name in \.svg"):
        drawing.save(tmp_path / "tape.png")


def test_an_empty_tape_says_so():
    assert texts(gt.GradientTape().draw(), "omitted") == [["nothing was recorded"]]


def test_errors_say_what_to_do(monkeypatch):
    tape, loss, w = layer()
    with pytest.raises(ValueError, match="max_ops is 0"):
        tape.draw(max_ops=0)
    with pytest.raises(TypeError, match="given as `gradients`: expected tensors"):
        tape.draw(gradients=True)
    tape.gradient(loss, w)
    with pytest.raises(RuntimeError, match="draw it before that, or create it with persistent"):
        tape.draw()
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(ImportError, match="`notebook` extra"):
        layer()[0].draw()


def test_the_picture_in_the_readme_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "tape.py"))
    fresh = script["drawing"]()
    saved = gt.display.Drawing(script["PATH"].read_text("utf-8"), "", "")
    kinds = "op", "variable", "constant", "box"  # positions may differ with Graphviz's version
    assert sorted(texts(saved, *kinds)) == sorted(texts(fresh, *kinds)), "run docs/tape.py"
