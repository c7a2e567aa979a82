"""A hot step reuses its variables' memory, and nobody can tell: not even after Ctrl-C."""

import itertools
import signal
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import gradtape as gt
from gradtape.tape.engine.flush import read
from tests.support import counting, descend


@pytest.fixture(autouse=True)
def compiled():
    with gt.execution("compiled"):
        yield


class Model:
    """Two variables that each step raises by one, so that they show how many steps were taken."""

    def __init__(self, size=20_000):
        self.a, self.b = gt.Variable(np.zeros(size)), gt.Variable(np.zeros(3))
        self.optimizer = gt.optim.SGD([self.a, self.b], lr=1.0)

    def record_step(self):
        return descend(self.optimizer, lambda: -gt.sum(self.a) - gt.sum(self.b))

    def step(self, count=1):
        for _ in range(count):
            self.record_step().item()
        return self

    def steps_taken(self):
        (count,) = np.unique(np.concatenate([self.a.numpy(), self.b.numpy()]))
        return count


def test_a_hot_step_updates_in_place():
    model, addresses = Model().step(3), set()
    for _ in range(5):
        addresses.add(read(model.step().a._value).unsafe_buffer_pointer())
    assert len(addresses) == 1
    assert model.steps_taken() == 8


def cold_view(v):
    with gt.execution("immediate"):
        return v.reshape(2, -1)


@pytest.mark.parametrize(
    "hold",
    [gt.asarray, gt.Variable, gt.stop_gradient, gt.Variable.numpy, np.asarray, cold_view],
)
def test_whoever_holds_an_old_value_keeps_it(hold):
    model, held = Model().step(3), []
    for _ in range(4):
        held.append(hold(model.a))
        model.step()
    assert [set(np.ravel(x)) for x in held] == [{3}, {4}, {5}, {6}]


def test_a_tape_keeps_the_old_value():
    model = Model().step(3)
    with gt.GradientTape() as tape:
        y = model.a * model.a
    y.numpy()
    model.step(3)
    assert set(tape.gradient(y, model.a).numpy()) == {2 * 3}


def test_variables_that_share_a_value():
    a, b, c = (gt.Variable(np.zeros(20_000)) for _ in range(3))
    for step in range(1, 6):
        b.assign(a.assign_add(1))
        c.assign(b)
        gt.sync()
        a += 1
        b += 2
        gt.sync()
        assert [set(v.numpy()) for v in (a, b, c)] == [{2 * step}, {2 * step + 1}, {2 * step - 1}]


@contextmanager
def interrupt_at(moment):
    """Raise KeyboardInterrupt at one of the points where Python would look for a signal."""
    moments = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("earlier_steps", [0, 1, 4])
def test_ctrl_c_at_each_point_of_a_donating_flush(earlier_steps):
    Model().step(4)
    for moment in itertools.count():
        model = Model().step(earlier_steps)
        loss = model.record_step()
        try:
            with interrupt_at(moment):
                loss.item()
            break
        except KeyboardInterrupt:
            assert model.steps_taken() == earlier_steps + 1
            assert model.step().steps_taken() == earlier_steps + 2
    assert moment > 20


def test_ctrl_c_at_each_point_of_an_update():
    model = Model().step(4)
    for moment in itertools.count():
        before, gradients = model.steps_taken(), [-gt.ones_like(model.a), -gt.ones_like(model.b)]
        try:
            with interrupt_at(moment):
                model.optimizer.step(gradients)
            break
        except KeyboardInterrupt:
            assert model.steps_taken() in (before, before + 1)
    assert moment > 10


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from finalizers
def test_real_signals_during_donating_flushes():
    model = Model().step(4)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    interrupted = 0
    try:
        with counting() as counts:
            for microseconds in range(1, 301):
                loss = model.record_step()
                try:
                    signal.setitimer(signal.ITIMER_REAL, microseconds * 1e-6)
                    loss.item()
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except KeyboardInterrupt:
                    interrupted += 1
                assert model.steps_taken() == 4 + microseconds
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert interrupted and counts["cold_runs"] == 0
