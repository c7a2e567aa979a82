"""What is saved comes back, and what does not fit changes nothing."""

import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import gradtape as gt
from gradtape.tape.engine.spec import KINDS
from tests.api.checkpoints.run import Network, train
from tests.support import ROOT, descend


def test_every_dtype_and_layout_round_trips(path):
    arrays = {}
    for dtype in KINDS:
        x = (np.arange(6) * (1 + 2j if KINDS[dtype] == "c" else 1)).reshape(2, 3).astype(dtype)
        layouts = x, x.T, x[::-1, ::2], x[:0], x[1, 1, ...], np.broadcast_to(x[1, 2], (2, 2))
        arrays |= {f"{dtype}.{index}": layout for index, layout in enumerate(layouts)}
    # Without a copy, so that the tensors are as strided as the results of ops can be.
    tensors = {
        name: gt.asarray(x) if x.dtype == gt.bfloat16 else gt.from_dlpack(x, copy=False)
        for name, x in arrays.items()
    }
    gt.save(path, tensors)
    loaded = gt.load(path)
    assert loaded.keys() == arrays.keys()
    for name, expected in arrays.items():
        assert_array_equal(loaded[name].numpy(), expected, strict=True)


def test_names_are_dotted_paths_in_a_plain_file(path):
    model = Network()
    gt.save(path, {"model": model, "history": [(1.5, None), {"best": np.ones(2)}]})
    assert sorted(load_file(path)) == ["history.0.0", "history.1.best", "model.w.0", "model.w.1"]
    gt.save(path, model)
    assert_array_equal(load_file(path)["w.1"], model.w[1].numpy())
    gt.save(path, gt.Variable(2.0))
    assert gt.restore(path, gt.Variable(0.0)).item() == load_file(path)["value"] == 2


def test_leaves_that_cannot_be_assigned_are_returned(path):
    gt.save(path, [3, 0.5, True, np.int8(4), np.ones(2), gt.ones(2)])
    nest = [0, 0.0, False, np.int8(0), np.zeros(2), gt.zeros(2)]
    restored = gt.restore(path, nest)
    assert list(map(type, restored)) == list(map(type, nest))
    assert [np.sum(x) for x in restored] == [3, 0.5, 1, 4, 2, 2]


@pytest.mark.parametrize(
    ("nest", "error", "message"),
    [
        ({"a.b": 1, "a": {"b": 2}}, ValueError, "two things would be named 'a.b'"),
        ({"__metadata__": 1}, ValueError, "rename a key"),
        ({"a": 1, "note": "text"}, TypeError, "'note' is a str"),
        ({"a": [len]}, TypeError, "'a.0' is a builtin_function"),
        ({"a": None}, ValueError, "holds no tensors"),
    ],
)
def test_a_bad_nest_is_refused_before_anything_is_written(path, nest, error, message):
    with pytest.raises(error, match=message):
        gt.save(path, nest)
    assert list(path.parent.iterdir()) == []


def test_every_fault_is_listed_and_nothing_changes(path):
    gt.save(path, {"fine": 1.0, "extra": 1.0, "shape": np.ones(2), "dtype": np.float32(1)})
    nest = {name: gt.Variable(0.0) for name in ("fine", "missing", "shape", "dtype")}
    with pytest.raises(ValueError, match="nothing was changed") as raised:
        gt.restore(path, nest)
    for fault in (
        "missing from the file: 'missing'",
        "extra in the file: 'extra'",
        "'shape' is float64[2] in the file and float64[] here",
        "'dtype' is float32[] in the file and float64[] here",
    ):
        assert fault in str(raised.value)
    assert [v.item() for v in nest.values()] == [0] * 4
    assert gt.restore(path, {"fine": nest["fine"]}, ignore_extra=True)["fine"].item() == 1


def test_an_interrupt_halfway_changes_nothing(path):
    class Interrupted(gt.Variable):
        def assign(self, value):
            raise KeyboardInterrupt

    gt.save(path, [1.0, 1.0])
    first = gt.Variable(0.0)
    with pytest.raises(KeyboardInterrupt):
        gt.restore(path, [first, Interrupted(0.0)])
    assert first.item() == 0


def test_one_variable_cannot_take_two_values(path):
    v = gt.Variable(0.0)
    gt.save(path, [1.0, 2.0])
    with pytest.raises(ValueError, match="'0' and '1' are one variable"):
        gt.restore(path, [v, v])
    gt.save(path, [3.0, 3.0])
    assert gt.restore(path, [v, v])[0].item() == 3


def test_checkpoints_are_not_traced(path):
    v = gt.Variable(1.0)
    gt.save(path, v)
    with pytest.raises(RuntimeError, match="call it outside"):
        gt.function(lambda: gt.restore(path, v))()
    with pytest.raises(RuntimeError, match="has no value"):
        gt.function(lambda: gt.save(path, v))()


def test_variables_lost_to_a_failed_step_come_back(path):
    fail = False

    def on_host(x):
        if fail:
            raise RuntimeError("out of luck")
        return x

    unlucky = gt.define_op("UnluckyGradient", lambda x: jax.pure_callback(on_host, x, x))
    w = gt.Variable(np.ones(3, np.float32))
    optimizer = gt.optim.SGD([w], lr=0.125, momentum=0.5)

    def step():
        optimizer.step([unlucky(w)])
        return w.tolist()

    with gt.execution("compiled"):
        for _ in range(3):
            step()
        gt.save(path, [w, optimizer])
        expected = step()
        step()
        fail = True
        with pytest.raises(RuntimeError):
            step()
        fail = False
        for lost in w.numpy, lambda: gt.save(path, [w, optimizer]):
            with pytest.raises(RuntimeError, match="lost"):
                lost()
        gt.restore(path, [w, optimizer])
        assert step() == expected


def test_a_file_of_version_1_still_restores():
    model = gt.nn.Module()
    model.layers = [gt.Variable(np.zeros(2, np.float32))]
    optimizer = gt.optim.Adam(model)
    nest = {"model": model, "optimizer": optimizer, "random": gt.random.state, "epoch": 0}
    nest |= {"z": np.zeros(1, complex), "half": np.zeros(1, gt.bfloat16)}
    restored = gt.restore(Path(__file__).with_name("version_1.safetensors"), nest)
    assert (restored["epoch"], restored["z"], restored["half"]) == (3, 1 + 2j, 1.5)
    assert gt.random.state.item() == 7
    # It holds one step from [1, 2] at a rate of 0.5. With a constant gradient, all are as long.
    descend(optimizer, lambda: gt.sum(model.layers[0] * np.float32([10, -10])))
    assert_allclose(model.layers[0], [0, 3], atol=1e-5)


@pytest.mark.parametrize(("mode", "tolerance"), [("auto", 1e-4), ("compiled", 0)])
def test_a_killed_run_resumes_to_the_same_weights(path, mode, tolerance):
    command = sys.executable, "-m", "tests.api.checkpoints.run", path, mode
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as child:
        try:
            for _ in range(3):
                child.stdout.readline()
            time.sleep(random.uniform(0, 0.05))  # much of which it spends saving
        finally:
            child.kill()
    assert child.returncode == -signal.SIGKILL
    killed_at = gt.load(path)["step"].item()
    assert killed_at > 0
    resumed, unbroken = train(path, mode, killed_at + 20), train(None, mode, killed_at + 20)
    for ours, expected in zip(resumed, unbroken):
        assert_allclose(ours, expected, rtol=0, atol=tolerance, err_msg=f"killed at {killed_at}")
