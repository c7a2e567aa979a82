"""What cannot fit in memory is refused, and training goes on. Each test caps memory and time."""

import os

from tests.support import in_fresh_process

CAPPED = """
    import resource
    import numpy as np
    import pytest
    import gradtape as gt

    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    w = gt.Variable(np.ones(3))
    optimizer = gt.optim.SGD([w], lr=0.25, momentum=0.5)

    def step(extra):
        with gt.GradientTape() as tape:
            loss = gt.sum(w) * (1 + gt.sum(extra()))
        optimizer.step(tape.gradient(loss, [w]))
        return loss.item()

    def refused(extra, message):
        before = w.tolist()
        with pytest.raises(MemoryError, match=message):
            step(extra)
        assert w.tolist() == before
        step(lambda: 0.0)
"""


def after_steps(count):
    return 1 - sum(0.5 * (1 - 0.5**t) for t in range(1, count + 1))


def after_capped(source):
    return in_fresh_process(CAPPED + source, os.environ | {"JAX_PLATFORMS": "cpu"})


def test_a_tensor_larger_than_memory_is_refused_at_its_line():
    source = r"""
    n = 10**6
    column, size = np.ones((n, 1)), r"a tensor of float64\[1000000, 1000000\] takes 7,450.6 GiB"
    requests = {
        "Const": lambda: gt.zeros((n, n)) + 1,
        "BroadcastTo": lambda: gt.broadcast_to(w[0], (n, n)),
        "Add": lambda: gt.add(column, column.T),
        "MatMul": lambda: gt.matmul(column, column.T),
        "Map": lambda: gt.vmap(lambda x: x * column[:, 0])(column),
    }
    for mode in ("auto", "immediate", "compiled"):
        with gt.execution(mode):
            for name, request in requests.items():
                with pytest.raises(MemoryError, match=f"{name}: {size}"):
                    request()
                refused(request, size)
    for request in (gt.ones, gt.arange, gt.eye, lambda n: gt.random.normal((n,))):
        refused(lambda: request(10**15), "GiB of memory")
    print(w[0].item())
    """
    assert float(after_capped(source)) == after_steps(19)


def test_a_failed_allocation_leaves_the_variables_of_a_whole_step():
    source = """
    column = np.ones((24_000, 1))
    for mode in ("auto", "immediate", "compiled"):
        with gt.execution(mode):
            # Sorting keeps XLA from fusing the 4.3 GiB away.
            refused(lambda: gt.sort(gt.add(column, column.T)), "Add: .*GiB")
    print(w[0].item())
    """
    assert float(after_capped(source)) == after_steps(3)


def test_a_failed_allocation_in_a_donating_run_loses_variables_until_they_are_restored(tmp_path):
    source = f"""
    column, state = np.zeros((4_000, 1)), {{"w": w, "optimizer": optimizer}}

    def large():
        return gt.sort(gt.add(column, column.T))

    with gt.execution("compiled"):
        for _ in range(3):
            step(large)
        gt.save({str(tmp_path / "saved")!r}, state)
        resource.setrlimit(resource.RLIMIT_DATA, (100 << 20, 3 << 30))
        with pytest.raises(RuntimeError, match="lost.*Out of memory"):
            step(large)
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
    for use in (w.numpy, lambda: (w + 1).numpy()):
        with pytest.raises(RuntimeError, match="lost.*gt.restore"):
            use()
    gt.restore({str(tmp_path / "saved")!r}, state)
    step(lambda: 0.0)
    gt.sync()
    print(w[0].item())
    """
    assert float(after_capped(source)) == after_steps(4)
