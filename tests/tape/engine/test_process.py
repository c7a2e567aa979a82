"""gradtape leaves the process alone, and gives the same bits in each one."""

import os
from concurrent.futures import ThreadPoolExecutor

from tests.support import in_fresh_process

TRAIN = """
    import numpy as np
    import gradtape as gt

    def train():
        rng = np.random.default_rng(0)
        x, labels = rng.normal(size=(64, 16)).astype("f4"), rng.integers(4, size=64)
        w = [gt.Variable(rng.normal(size=shape).astype("f4")) for shape in [(16, 32), (32, 4)]]
        optimizer = gt.optim.Adam(w)
        for _ in range(300):
            with gt.GradientTape() as tape:
                logits = gt.tanh(x @ w[0]) @ w[1]
                loss = gt.mean(gt.nn.sparse_softmax_cross_entropy(logits, labels))
            optimizer.step(tape.gradient(loss, w))
        assert gt.stats().compiled_runs and gt.stats().cold_runs
        return w[0].numpy().tobytes().hex(), str(gt.stats())
"""


def test_no_setting_changes_and_import_starts_no_backend():
    before = """
    import os, signal, sys
    import jax, numpy as np

    def settings():
        handler = signal.getsignal(signal.SIGINT)
        limits = sys.getrecursionlimit(), sys.getswitchinterval()
        return dict(jax.config.values), dict(os.environ), np.geterr(), handler, limits

    original = settings()
    """
    after = """
    assert settings() == original
    jax.config.update("jax_num_cpu_devices", 2)  # which raises once a backend has started
    assert len(jax.devices("cpu")) == 2

    original = settings()
    train()
    assert (gt.asarray(1.0) / 0).item() == np.inf
    assert settings() == original
    print(jax.numpy.ones(1).dtype)
    """
    assert in_fresh_process(before + TRAIN + after) == "float32\n"


def test_fresh_processes_give_the_same_bits():
    def run(hash_seed):
        return in_fresh_process(
            TRAIN + "    print(train())", os.environ | {"PYTHONHASHSEED": hash_seed}
        )

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(run, ["1", "2"])
    assert first == second


def test_a_forked_child_works_or_raises_and_never_hangs():
    fork = """
    import os, signal

    w = gt.Variable(np.ones(3))
    with gt.execution("compiled"):
        w.assign_add(1).numpy()
        if os.fork() == 0:
            signal.alarm(20)
            print(w.assign_add(1).tolist())
            try:
                (w.astype(np.float16) * 2).numpy()
            except RuntimeError as error:
                print(error)
            os._exit(0)
    print(os.wait()[1])
    """
    source = "\n    import numpy as np\n    import gradtape as gt" + fork
    values, error, status = in_fresh_process(
        source, os.environ | {"PYTHONUNBUFFERED": "1"}
    ).splitlines()
    assert (values, status) == ("[3.0, 3.0, 3.0]", "0")
    assert "get_context('spawn')" in error
