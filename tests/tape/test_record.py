"""What recording an op does with its operands."""

import numpy as np

import gradtape as gt
from gradtape.tape import record


def test_small_inputs_count_towards_the_cap_on_host_bytes(monkeypatch):
    batch = np.ones(128)
    monkeypatch.setattr(record, "HOST_BYTES_CAP", 10 * batch.nbytes)
    total = gt.asarray(batch)
    gt.sync()
    for _ in range(100):
        total = total + batch
        assert len(record.thread.trace.leaves) <= 12
    assert total.tolist() == [101] * 128


def test_a_tensor_that_the_trace_has_met_is_told_from_others_of_its_spec(mode):
    a, b = gt.asarray(2.0), gt.asarray(7.0)
    for x, y, expected in [(a, b, -5), (b, a, 5), (a, a, 0), (b, b, 0)] * 2:
        with gt.GradientTape() as tape:
            tape.watch([a, b])
            product = a * b
            difference = x - y
        slopes = tape.gradient(difference, [a, b], unconnected_gradients="zero")
        assert (product.item(), difference.item()) == (14, expected)
        assert [g.item() for g in slopes] == [-expected / 5, expected / 5]
