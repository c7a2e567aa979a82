"""Values that come from and go to NumPy, JAX and pandas."""

import operator

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import gradtape as gt
from gradtape.tape.engine.spec import KINDS
from tests.support import descend, in_fresh_process


class Foreign:
    """An array of some other library, of which we know only the protocol."""

    def __init__(self, array):
        self.dtype = array.dtype
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("copy", [None, False])
@pytest.mark.parametrize("dtype", KINDS, ids=str)
def test_every_dtype_goes_out_and_comes_back(dtype, copy):
    for expected in np.arange(6).reshape(2, 3).astype(dtype), np.ones((), dtype):
        with jax.enable_x64(True):
            theirs = jnp.from_dlpack(gt.asarray(expected), copy=copy)
        back = gt.from_dlpack(Foreign(theirs), copy=copy)
        assert_array_equal(back.numpy(), expected, strict=True)


@pytest.mark.parametrize("copy", [None, False])
def test_views_broadcasts_and_empty_arrays_cross(mode, copy):
    for view in (lambda x: x[::-1].T), (lambda x: x[:0]), (lambda x: x[:, ::2]):
        host = np.arange(6.0).reshape(2, 3)
        assert_array_equal(np.from_dlpack(view(gt.asarray(host)), copy=copy), view(host))
        assert_array_equal(gt.from_dlpack(Foreign(view(host)), copy=copy), view(host))
    assert_array_equal(np.from_dlpack(gt.ones((2, 2)), copy=copy), np.ones((2, 2)))


def test_both_directions_copy_unless_told_not_to():
    host = np.zeros(3)
    copied, shared = gt.from_dlpack(Foreign(host)), gt.from_dlpack(Foreign(host), copy=False)
    host += 1
    np.from_dlpack(copied)[:] = 2
    assert (copied.tolist(), shared.tolist()) == ([0, 0, 0], [1, 1, 1])
    assert np.shares_memory(np.from_dlpack(copied, copy=False), np.from_dlpack(copied, copy=False))


def test_pinned_host_memory_needs_no_gpu():
    pinned = Foreign(np.arange(2.0))
    pinned.__dlpack_device__ = lambda: (3, 0)
    assert gt.from_dlpack(pinned).tolist() == [0, 1]


def test_a_tensor_on_several_devices_is_exported_whole():
    printed = in_fresh_process("""\
        import jax, jax.numpy as jnp, numpy as np
        import gradtape as gt
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_num_cpu_devices", 2)
        print(jnp.from_dlpack(gt.parallel.shard(np.arange(4).astype(jnp.bfloat16))).tolist())
    """)
    assert printed == "[0.0, 1.0, 2.0, 3.0]\n"


def test_shared_memory_survives_updates(mode):
    host = np.ones(1 << 15, np.float32)
    w = gt.Variable(gt.from_dlpack(host, copy=False))
    optimizer, views = gt.optim.SGD([w], lr=1.0), []
    for _ in range(5):
        descend(optimizer, gt.sum, w)
        views.append(np.from_dlpack(w, copy=False))
    assert [set(x) for x in (host, *views)] == [{1}, {0}, {-1}, {-2}, {-3}, {-4}]


def test_a_tracked_tensor_is_not_exported():
    w = gt.Variable([1.0, 2.0])
    with gt.GradientTape() as tape:
        with pytest.raises(TypeError, match="DLPack would cut the gradient"):
            np.from_dlpack(w * 2)
        assert np.from_dlpack(gt.stop_gradient(w)).tolist() == [1, 2]
        y = gt.from_dlpack(w * 2).to_device(w.device)
    assert tape.gradient(y, w).tolist() == [2, 2]


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="a list has no __dlpack__"):
        gt.from_dlpack([1.0])
    negated = Foreign(np.ones(1))
    negated.is_neg = lambda: True
    with pytest.raises(BufferError, match="resolve_neg"):
        gt.from_dlpack(negated)
    with pytest.raises(ValueError, match="device is 'tpu'"):
        gt.ones(1).to_device("tpu")
    with pytest.raises(ValueError, match="stream is 1"):
        gt.ones(1).to_device("cpu", stream=1)


def test_arrays_on_other_devices_are_moved_to_ours():
    source = """
        import jax, numpy as np, pytest, gradtape as gt
        jax.config.update("jax_num_cpu_devices", 3)
        x, y = (jax.device_put(np.ones(2), device) for device in jax.devices()[1:])
        with gt.execution("compiled"):
            z = gt.asarray(x) + gt.from_dlpack(y)
            print(z.tolist(), z.device == jax.devices()[0], gt.stats().cold_runs)
        with pytest.raises(ValueError, match="ops run on"):
            gt.ones(2, device=jax.devices()[1])
        for mode in ("auto", "compiled"):
            w = gt.Variable([1.0, 2.0])
            with gt.execution(mode), gt.GradientTape() as tape:
                away = (3 * w).to_device(jax.devices()[1])
                y = away * w
                assert y.tolist() == [3, 12]
            assert (away.device.id, y.device.id, away.to_device("cpu").device.id) == (1, 0, 0)
            assert tape.gradient(y, w).tolist() == [6, 12]
    """
    assert in_fresh_process(source) == "[2.0, 2.0] True 0\n"


@pytest.mark.parametrize("dtype", ["float64", "Float64", "Int64"])
@pytest.mark.parametrize("kind", [pd.Series, pd.DataFrame, pd.Index, pd.array])
def test_pandas_on_either_side_of_an_operator(kind, dtype):
    host = np.array([[1.0, 2.0], [3.0, 4.0]]) if kind is pd.DataFrame else np.array([1.0, 2.0])
    table, start = kind(host, dtype=dtype), np.full(host.shape, 2.0)
    for op in operator.sub, operator.mul, operator.truediv, operator.pow:
        for f in op, lambda a, b, op=op: op(b, a):
            gradient = gt.grad(lambda w, data, f=f: f(w, data).sum())
            assert_array_equal(gradient(start, table), gradient(start, host))
    w = gt.Variable(start)
    for op in operator.eq, operator.ne, operator.lt:
        assert_array_equal(op(table, w).numpy(), op(host, start))
        assert_array_equal(op(w, table).numpy(), op(start, host))


def test_frames_with_unlike_columns_and_missing_values():
    frame = pd.DataFrame({"a": pd.array([1, None]), "b": [True, False], "c": [0.5, 1.5]})
    assert_array_equal(gt.asarray(frame), [[1, 1, 0.5], [np.nan, 0, 1.5]])
    assert gt.asarray(frame["c"], np.float32).dtype == np.float32
    assert gt.arange(5)[pd.Series([3, 1], dtype="Int64")].tolist() == [3, 1]
    for column in ["x", "y"], pd.array([True, None]), pd.to_datetime(["2020", "2021"]):
        with pytest.raises(TypeError, match="pandas column 'bad'"):
            gt.ones(4) * frame.assign(bad=column)


def test_a_frames_own_matmul_never_cuts_a_gradient():
    frame, w = pd.DataFrame([[1.0, 2.0]]), gt.Variable([1.0, 1.0])
    with gt.GradientTape() as tape:
        with pytest.raises(TypeError, match="would cut the gradient"):
            frame @ w
        y = gt.matmul(frame, w)
    assert tape.gradient(y, w).tolist() == [1, 2]
