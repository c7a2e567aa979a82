"""What objects look like in a terminal and in Jupyter."""

import base64
import pickle
import re
import time
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import gradtape as gt
from tests.api.display.pictures import AWKWARD_NAMES, SVG, spelled_out


class Page(HTMLParser):
    """The tags, the text and the table rows of an object's HTML."""

    def __init__(self, subject):
        super().__init__()
        self.tags, self.text, self.rows, self._in_cell = set(), "", [], False
        self.feed(subject._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data + "\n"
        if self._in_cell:
            self.rows[-1][-1] += data


def test_tensors_and_variables_as_text():
    assert repr(gt.asarray(1.5)) == "Tensor(1.5, dtype=float64)"
    v = gt.Variable(np.array([1, 2], np.int32), trainable=False, name="n")
    assert repr(v) == "Variable([1, 2], shape=(2,), dtype=int32, name='n', trainable=False)"
    assert gt.asarray(1.5)._repr_html_() is None and gt.zeros((0, 3))._repr_html_() is None


def test_a_large_tensor_shows_its_corners_and_a_summary():
    array = np.arange(800.0).reshape(2, 20, 20)
    array[1, 10, 10:13] = np.nan, np.nan, -np.inf
    page = Page(gt.Variable(array, name="w"))
    assert page.rows[0] == ["", "0", "1", "2", "3", "…", "16", "17", "18", "19"]
    assert page.rows[-1] == ["19", "380", "381", "382", "383", "…", "396", "397", "398", "399"]
    assert "Variable w: float64[2, 20, 20]" in page.text and "[0, :, :]" in page.text
    assert re.search(r"min 0, mean 398\.7, max 799, 2 NaN, 1 infinite", page.text)


@pytest.mark.parametrize("dtype", [bool, np.uint64, gt.bfloat16, np.float16, np.complex64])
def test_every_dtype_is_shown(dtype):
    x = gt.asarray(np.ones(12, dtype))
    assert Page(x).rows[1][0] in ("1", "True", "1+0j")
    assert "min 1, mean 1, max 1" in Page(x).text and str(np.dtype(dtype)) in repr(x)


@pytest.mark.parametrize("shape", [(5000, 5000), (2,) * 24])
def test_a_huge_tensor_is_shown_quickly(shape):
    x = gt.asarray(np.ones(shape, np.int8))
    start = time.process_time()
    assert len(repr(x)) < 500 and len(x._repr_html_()) < 10_000
    assert time.process_time() - start < 2


def test_showing_a_tracked_or_traced_tensor_changes_nothing():
    def f(x):
        shown.append((repr(x), x._repr_html_()))
        return gt.sum(x * x)

    shown = []
    assert gt.grad(f)(np.ones(2)).tolist() == [2, 2]
    assert gt.vmap(f)(np.ones((1, 2))).tolist() == [2]
    assert shown[1] == ("Tensor(<traced>, shape=(2,), dtype=float64)", None)


def recorded():
    w = gt.Variable(np.ones(4), name="w")
    with gt.GradientTape() as tape:
        with gt.name_scope("block"):
            _, half = gt.split(w * 3.0, 2)
        loss = gt.sum(half * np.ones(2))
    return tape, loss, w


def test_a_tape_is_a_table():
    tape, loss, w = recorded()
    assert [row[:3] for row in Page(tape).rows] == [
        ["#", "name", "inputs"],
        ["0", "block/Mul", "w, (3)"],
        ["1", "block/SplitV", "block/Mul"],
        ["2", "Mul", "block/SplitV:1, (float64[2])"],
        ["3", "Sum", "Mul"],
    ]
    title, headings, first, *_ = repr(tape).splitlines()
    assert title == "GradientTape: 4 operations, 1 watched variable"
    assert first.index("w, (3)") == headings.index("inputs")
    assert Page(tape.operations[:1]).rows[1][1:3] == ["block/Mul", "w, (3)"]
    tape.gradient(loss, w)
    assert "used up" in repr(tape) and "0 operations" in repr(gt.GradientTape())


def test_operations_are_found_by_name():
    operations = recorded()[0].operations
    assert operations["block/Mul"] is operations[0] and operations["Sum"] is operations[-1]
    with pytest.raises(KeyError, match=r"named 'SplitV'; the closest names are \['block/SplitV'"):
        operations["SplitV"]


class Holder(gt.nn.Module):
    def __init__(self, **parts):
        vars(self).update(parts)


def test_a_module_counts_each_parameter_once():
    tied, steps = gt.Variable(np.ones((40, 30))), gt.Variable(np.ones(5), trainable=False)
    model = Holder(steps=steps, layers=[Holder(w=tied, b=gt.Variable(np.ones(30))), Holder(w=tied)])
    assert repr(model).startswith("Holder: 1,235 parameters in float64, 1,230 of them trainable\n")
    assert Page(model).rows[1:] == [
        ["(itself)", "Holder", "steps [5] (not trainable)", "1,235"],
        ["layers.0", "Holder", "w [40, 30], b [30]", "1,230"],
        ["layers.1", "Holder", "", "0"],
    ]
    assert repr(Holder()) == "Holder: 0 parameters"


def test_a_large_module_shows_its_outer_levels():
    blocks = [Holder(parts=[Holder(w=gt.Variable(1.0)) for _ in range(9)]) for _ in range(8)]
    rows = Page(Holder(blocks=blocks)).rows[1:]
    assert [(row[0], row[-1]) for row in rows] == [(f"blocks.{i}", "9") for i in range(8)]


def test_a_registry_groups_its_ops():
    registry = gt.default_registry.copy()
    registry.factories = {name: registry.factories[name] for name in ("Add", "Scan", "Less", "Sin")}
    registry.register("Sin", lambda operation: lambda g: [g], override=True)
    assert repr(registry).splitlines() == [
        "GradientRegistry of 4 ops",
        "1 user-defined: Sin",
        "2 built-in: Add, Scan",
        "1 not differentiable: Less",
    ]
    assert "2 built-in\nAdd, Scan" in Page(registry).text


def test_stats_say_why_a_run_was_cold():
    gt.sync()
    with gt.execution("immediate"):
        gt.asarray(np.ones(2, np.float32)) * np.ones(2)
    stats = gt.stats()
    assert repr(stats) == str(stats) and f"{stats.cold_runs:,} cold run" in Page(stats).text
    assert Page(stats).rows[-1] == [
        "1 op", "op by op", "the execution mode is 'immediate'", "Mul(float32[2], float64[2])",
    ]  # fmt: skip


def plotted_heights(report):
    data = re.search(r'base64,([^"]+)', report._repr_html_())[1]
    plot = ElementTree.fromstring(base64.b64decode(data))
    return [-float(point.get("cy")) for point in plot.iter(f"{SVG}circle")]


def test_a_passed_check_plots_a_valley_and_measures_it_only_when_asked():
    calls = []
    report = gt.testing.check_gradients(lambda x: calls.append(1) or gt.exp(x), 1.0)
    assert len(calls) < 20
    step, gap = report.curve[0]
    assert gap == pytest.approx(np.sinh(step) / step - 1)
    heights = plotted_heights(report)
    assert len(heights) == 25 and min(heights) + 40 < min(heights[0], heights[-1])
    assert repr(report).startswith(str(report)) and repr(report).count("*") == 25
    assert pickle.loads(pickle.dumps(report)).curve == report.curve


def test_a_failed_check_plots_a_plateau():
    wrong = gt.custom_gradient(lambda x: (x * x, lambda g: 3 * x * g))
    with pytest.raises(gt.testing.GradientCheckError) as caught:
        gt.testing.check_gradients(wrong, 1.0)
    heights = plotted_heights(caught.value.report)
    assert max(heights) - min(heights) < 1
    assert "wrong gradient" in Page(caught.value.report).text


def test_a_report_with_nothing_to_plot_is_text():
    report = gt.testing.check_gradients(lambda x: 0 * x, 1.0)
    assert repr(report) == str(report) and "img" not in Page(report).tags


@pytest.mark.parametrize("name", AWKWARD_NAMES, ids=range(len(AWKWARD_NAMES)))
def test_names_stay_text(name):
    v, registry = gt.Variable([1.0], name=name), gt.GradientRegistry()
    registry.register_not_differentiable(name)
    with gt.GradientTape() as tape, gt.name_scope(name):
        gt.sin(v)
    for subject in v, tape, registry, Holder(parts={name: v}):
        page = Page(subject)
        assert spelled_out(name) in page.text and "script" not in page.tags
        assert repr(subject).replace("\n", "").isprintable()
    report = gt.testing.Report("wrong", 1, 1, name, None, "result", 1.0, 2.0, 0.0)
    assert "script" not in Page(report).tags
