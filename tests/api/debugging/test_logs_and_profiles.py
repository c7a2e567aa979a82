"""`log_ops` and `profile` see every op, and put it down to the user's line."""

import inspect
import logging

import jax
import numpy as np
import pytest

import gradtape as gt
from tests.support import descend, in_fresh_process

A, B = np.ones((2, 3), np.float32), np.ones((3, 4), np.float32)


def test_a_record_has_the_shapes_the_device_and_the_line(caplog):
    with gt.log_ops():
        line = inspect.currentframe().f_lineno + 1
        np.tanh(gt.matmul(A, B))
    gt.sin(A).numpy()
    device = f"{jax.default_backend()}:0"
    assert caplog.messages == [
        f"MatMul(float32[2, 3], float32[3, 4]) -> float32[2, 4] on {device}",
        f"Tanh(float32[2, 4]) -> float32[2, 4] on {device}",
    ]
    places = {(r.name, r.levelname, r.pathname, r.lineno) for r in caplog.records}
    assert places == {("gradtape.ops", "INFO", __file__, line)}


def test_a_hot_step_is_logged_in_full(caplog):
    w = gt.Variable(B)
    optimizer = gt.optim.SGD([w], lr=0.1)
    step = gt.function(lambda: descend(optimizer, lambda: gt.sum(A @ w)))
    step()
    with gt.log_ops(logging.DEBUG):
        step()
    assert caplog.messages[0].startswith("MatMul(")
    assert caplog.messages[-2].endswith("for the gradient of MatMul")
    assert caplog.messages[-1].startswith("Optimizer.step(")
    assert {record.levelno for record in caplog.records} == {logging.DEBUG}


def test_the_users_logging_level_wins(caplog):
    caplog.set_level(logging.WARNING, "gradtape.ops")
    caplog.handler.setLevel(logging.NOTSET)
    with gt.log_ops():
        gt.sin(A)
    assert caplog.records == []
    with pytest.raises(TypeError, match=r"logging\.DEBUG"), gt.log_ops("DEBUG"):
        pass


def test_without_configuration_ops_are_printed_and_logging_is_left_alone():
    printed = in_fresh_process("""\
        import logging, sys
        import gradtape as gt
        sys.stderr = sys.stdout
        with gt.log_ops():
            gt.sin(1.0)
        logger = logging.getLogger("gradtape.ops")
        print(logger.level, logger.hasHandlers())
    """)
    first, second = printed.splitlines()
    assert first.startswith("<string>:5 Sin(float64[]) -> float64[] on ")
    assert second == "0 False"


def costly(x):
    small = gt.sin(x[0, 0])
    large = x @ x @ x  # <b>
    return large[0, 0] + small


def test_a_profile_puts_a_gradient_down_to_its_forward_op_and_line():
    with gt.profile() as costs:
        gt.grad(costly)(np.ones((400, 400)))
    (op, of_op), *_ = costs.by_op.items()
    (line, of_line), *_ = costs.by_line.items()
    assert (op, line.text) == ("MatMul", "large = x @ x @ x  # <b>")
    assert of_op == of_line and of_op.calls == 2 and min(of_op.forward, of_op.backward) > 0
    assert sum(cost.seconds for cost in costs.by_line.values()) == pytest.approx(costs.seconds)
    assert "large = x @ x @ x  # <b>" in repr(costs)
    assert "# &lt;b&gt;" in costs._repr_html_()


def test_a_long_profile_adds_up_its_last_rows():
    names = [
        "sin",
        "cos",
        "tan",
        "exp",
        "log",
        "sqrt",
        "tanh",
        "sinh",
        "cosh",
        "arctan",
        "log1p",
        "expm1",
    ]
    with gt.profile() as costs:
        assert "0.000 ms" in repr(costs)
        for name in names:
            getattr(gt, name)(A)
    (row,) = [row for row in repr(costs).splitlines() if row.endswith("(2 more)")]
    assert row.split()[0] == "2"


def test_the_blocks_nest_and_change_nothing_twice(caplog):
    counter = gt.Variable(0.0)
    with gt.profile() as outer, gt.detect_anomaly():
        with gt.log_ops(), gt.profile() as inner:
            counter.assign_add(1.0)
        gt.scan(lambda c, x: (c + x, None), 0.0, np.ones(3))
    assert counter.item() == 1
    assert set(outer.by_op) > set(inner.by_op) and "Scan" not in inner.by_op
    assert outer.by_op["Scan"].calls == 1
    assert len(caplog.records) == sum(cost.calls for cost in inner.by_op.values())


def test_a_batch_that_is_split_over_devices():
    printed = in_fresh_process("""\
        import sys
        import jax, numpy as np
        import gradtape as gt
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", 2)
        sys.stderr = sys.stdout
        x = gt.parallel.shard(np.array([1.0, 4.0, 9.0, -1.0]))
        try:
            with gt.log_ops(), gt.profile() as costs, gt.detect_anomaly():
                gt.sum(gt.sqrt(x)).item()
        except gt.AnomalyError as error:
            print(error.op_name, sorted(costs.by_op))
    """)
    assert "Sqrt(float64[4]) -> float64[4] on cpu:0, cpu:1\n" in printed
    assert printed.endswith("Sqrt ['Sqrt', 'Sum']\n")


def test_a_notebooks_cell_is_named_and_not_its_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    printed = in_fresh_process("""\
        import sys
        from ipykernel.compiler import XCachingCompiler
        from IPython import InteractiveShell
        sys.stderr = sys.stdout
        shell = InteractiveShell.instance(compiler_class=XCachingCompiler)
        shell.run_cell("import gradtape as gt", store_history=True)
        shell.run_cell('''try:
            with gt.log_ops(), gt.profile() as costs, gt.detect_anomaly():
                (0 * gt.log(0.0)).item()
        except gt.AnomalyError as error:
            print(error, costs)''', store_history=True)
    """)
    assert "Cell In[2]:3 Log(" in printed
    assert "  Cell In[2], line 3, in <module>\n" in printed
    assert "infinite since Log at Cell In[2]:3\n" in printed
    assert "Cell In[2]:3  (0 * gt.log(0.0)).item()" in printed
    assert "ipykernel_" not in printed
