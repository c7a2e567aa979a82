import os

import jax
import pytest
from hypothesis import HealthCheck, settings

import gradtape as gt

MODES = ("auto", "immediate", "compiled")

# The same examples in every run. `--hypothesis-profile=soak` draws many more, and new ones.
settings.register_profile(
    "quick",
    max_examples=6,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("soak", settings.get_profile("quick"), max_examples=50, derandomize=False)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--platform", default="cpu", help="where JAX runs: cpu, cuda or rocm")


def pytest_configure(config):
    # The environment reaches the processes that tests start. Those share a GPU with this one, and
    # the CPU is still needed for callbacks.
    platforms = ",".join(dict.fromkeys([config.getoption("platform"), "cpu"]))
    os.environ.update(JAX_PLATFORMS=platforms, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    jax.config.update("jax_platforms", platforms)


@pytest.fixture(params=MODES)
def mode(request):
    """Run a test once in each execution mode."""
    with gt.execution(request.param):
        yield request.param


@pytest.fixture(autouse=True)
def nothing_left_pending():
    """Keep one test's pending ops, and their errors, out of the next test."""
    yield
    with gt.execution("immediate"):
        pass


@pytest.fixture
def jax_in_float64():
    """Let JAX compute the expected values in full precision."""
    with jax.enable_x64(True):
        yield
