"""Code that runs in the middle of other code: Ctrl-C, finalizers, and asyncio's other tasks."""

import asyncio
import gc
import itertools

import numpy as np
import pytest

import gradtape as gt
from tests.support import counting
from tests.tape.engine.test_donation import Model, interrupt_at


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # from `__del__`
def test_training_goes_on_after_ctrl_c_anywhere_in_a_step():
    with gt.execution("compiled"):
        for moment in itertools.count():
            model = Model(10).step(3)
            try:
                with interrupt_at(moment):
                    model.step()
                if moment > 200 and model.steps_taken() == 4:
                    break
            except KeyboardInterrupt:
                pass
            before = model.steps_taken()
            with counting() as counts:
                for _ in range(3):
                    model.record_step()
            assert (model.steps_taken(), counts["compiled_runs"]) == (before + 3, 3), moment


def test_ctrl_c_while_an_argument_changes_from_numpy_to_the_device():
    with gt.execution("compiled"):
        for moment in range(0, 120, 7):
            v, x = gt.Variable(np.zeros(moment + 1)), gt.asarray(np.ones(moment + 1))
            for _ in range(2):
                gt.sync()
                x = x * 1.0
                v += x
            with pytest.raises(KeyboardInterrupt), interrupt_at(moment):
                v.numpy()
            assert set(v.tolist()) == {2}


def test_a_finalizer_that_uses_tensors():
    seen = []

    class Noisy:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            seen.append((gt.asarray(1.0) + 1).item())

    thresholds = gc.get_threshold()
    gc.set_threshold(7)
    try:
        x = gt.asarray(0.0)
        for _ in range(300):
            Noisy()
            x = (x + np.ones(())) * 1.0
        assert x.item() == 300
    finally:
        gc.set_threshold(*thresholds)
        gc.collect()
    assert seen == [2] * 300


def test_asyncio_tasks_take_turns_or_are_refused():
    w = gt.Variable(3.0)

    async def gradient(inside):
        with gt.GradientTape() as tape:
            y = w * w
            if inside:
                await asyncio.sleep(0)
            y = y * w
        await asyncio.sleep(0)
        return tape.gradient(y, w).item()

    async def pause():
        with gt.no_grad():
            await asyncio.sleep(0)

    async def together(*coroutines):
        return await asyncio.gather(*coroutines, return_exceptions=True)

    assert asyncio.run(together(gradient(False), gradient(False))) == [27, 27]
    for other in (gradient(True), pause()):
        first, second = asyncio.run(together(gradient(True), other))
        assert first == 27
        assert "another asyncio task" in str(second)
