import pytest

from gradtape.tape.engine import clear_caches


@pytest.fixture(autouse=True)
def nothing_seen_before():
    """Which tier runs a program depends on what ran earlier, so each test starts afresh."""
    clear_caches()
