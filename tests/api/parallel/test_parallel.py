"""Four devices, in one process and in two, against one device."""

import sys

import numpy as np
import pytest

import gradtape as gt
from tests.api.parallel import scenarios, worker
from tests.api.parallel.scenarios import HIDDEN, ROWS
from tests.support import assert_nests_close

# `hot_loop` looks at every program so far, so it comes before any that gathers on purpose.
EVERYWHERE = ["plain", "decorated", "hot_loop", "accumulated", "uneven", "bad_label", "rows"]
ACROSS_PROCESSES = ["own_rows", "one_process_alone", "checkpoint", "mistakes", "listening"]


def run(folder, names, processes):
    with worker.started(folder, names, processes, devices=4 // processes) as workers:
        return [worker.result_of(w, folder, index) for index, w in enumerate(workers)]


@pytest.fixture(scope="module")
def devices(tmp_path_factory):
    return run(tmp_path_factory.mktemp("devices"), EVERYWHERE, processes=1)


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    return run(tmp_path_factory.mktemp("processes"), EVERYWHERE + ACROSS_PROCESSES, processes=2)


@pytest.fixture(params=["devices", "processes"])
def results(request):
    """What each process saw."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def unsharded():
    return scenarios.train(load=scenarios.batch)


def assert_trained_like(expected, results, name):
    assert_nests_close(results[0][name], expected)
    for other in results[1:]:
        np.testing.assert_equal(other[name]["state"], results[0][name]["state"])


@pytest.mark.parametrize("name", ["plain", "decorated"])
def test_training_with_dropout_and_batch_statistics(results, unsharded, name):
    assert_trained_like(unsharded, results, name)


def test_the_same_loop_runs_here(unsharded):
    assert_nests_close(scenarios.plain(), unsharded)
    assert_nests_close(scenarios.own_rows(), unsharded)


def test_each_process_may_load_its_own_rows(processes, unsharded):
    assert_trained_like(unsharded, processes, "own_rows")


def test_each_device_computes_only_its_own_rows(results):
    rows = [own for result in results for own in result["hot_loop"]["rows"]]
    assert rows == [range(start, start + 5) for start in range(0, ROWS, 5)]
    for result in results:
        shapes = result["hot_loop"]["shapes"]
        assert f"5,{HIDDEN}" in shapes
        assert not [shape for shape in shapes if str(ROWS) in shape.split(",")]
        assert result["hot_loop"]["collectives"] == {"all-reduce"}


def test_a_step_is_one_program_that_updates_its_copies_in_place(results):
    for result in results:
        counts, places = result["hot_loop"]["counts"], result["hot_loop"]["places"]
        assert dict(counts) == {"cold_runs": 0, "compiled_runs": 4, "compilations": 0}
        assert len(set(places[0])) == 4 // len(results)
        assert places == [places[0]] * 4


def test_accumulating_gradients_and_reading_before_the_step(results):
    for result in results:
        assert_nests_close(result["accumulated"], scenarios.accumulated())


def test_a_batch_that_does_not_divide(results):
    for result in results:
        assert_nests_close(result["uneven"]["mean"], scenarios.batch(0, rows=7)[0].mean(0))
        assert "7 rows do not divide among 4 devices" in result["uneven"]["warning"]


def test_a_bad_label_in_one_shard_stops_the_step_everywhere(results, unsharded):
    for result in results:
        seen = result["bad_label"]
        assert seen["error"].startswith("IndexError") and "3 is out of range" in seen["error"]
        np.testing.assert_equal(seen["after"], seen["before"])
        assert seen["next"] == pytest.approx(unsharded["losses"][0], rel=1e-10)


def test_reading_rows(devices, processes):
    for result in devices + processes:
        np.testing.assert_equal(result["rows"]["gathered"], {"x": 2 * scenarios.batch(0)[0]})
    assert devices[0]["rows"]["error"] is None
    assert all("gt.parallel.gather" in result["rows"]["error"] for result in processes)


def test_one_process_may_hold_and_compute_more_than_the_others(processes):
    first, second = (result["one_process_alone"] for result in processes)
    assert_nests_close(first, scenarios.one_process_alone())
    np.testing.assert_equal(second["w"], first["w"])


def test_one_process_writes_a_checkpoint_and_all_resume_from_it(processes, unsharded):
    first, second = (result["checkpoint"] for result in processes)
    for seen in first, second:
        assert seen["files"] == ["0.safetensors"]
        assert_nests_close(seen["state"], unsharded["state"])
    assert first["error"].startswith("OSError")
    assert "save: it failed in another process" in second["error"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("weights", "different values of variable 'first', variable 'last'."),
        ("seed", "different values of variable 'random_state'."),
        ("lr", "different values of variable 'lr'."),
        ("data", "different values of a float64[20, 6] tensor"),
        ("early_read", "processes 0 and 1 are out of step"),
        ("barrier", "processes 0 and 1 are out of step"),
        ("shapes", "processes 0 and 1 are out of step"),
        ("uneven", "6 rows do not divide among 4 devices"),
    ],
)
def test_a_mistake_is_an_error_in_every_process(processes, mistake, message):
    for result in processes:
        assert message in result["mistakes"][mistake]
        assert result["mistakes"]["none"] is None


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_coordinator_listens_only_on_the_address_given(processes):
    first, second = (result["listening"] for result in processes)
    assert len(first) == len(second) + 1
    loopback = {"0100007F", "0000000000000000FFFF00000100007F"}
    assert {address.split(":")[0] for address in first + second} <= loopback


@pytest.mark.parametrize("name", ["dead_peer", "stuck_peer"])
def test_a_missing_peer_is_an_error_within_the_timeout(tmp_path, name):
    with worker.started(tmp_path, [name], processes=2, devices=1, timeout=15) as workers:
        seen = worker.result_of(workers[0], tmp_path, 0)[name]
    assert "lost contact with another process" in seen["error"]
    assert seen["seconds"] < 15 + 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("127.0.0.1", 2, 0), "give 'host:port'"),
        ((":1234", 2, 0), "give 'host:port'"),
        (("127.0.0.1:1234", 2, 2), "process_index is 2 of 2"),
        (("127.0.0.1:1234", 2, 0, 0.5), "timeout is 0.5"),
    ],
)
def test_initialize_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        gt.parallel.initialize(*arguments)


def test_shard_refuses_the_same_on_any_number_of_devices():
    with pytest.raises(ValueError, match="no batch axis"):
        gt.parallel.shard({"x": np.ones(4), "weight": 0.5})
    with pytest.raises(RuntimeError, match="call it outside"):
        gt.function(gt.parallel.shard)(np.ones(4))
    w = gt.Variable(np.ones(4))
    with gt.GradientTape(), pytest.raises(ValueError, match="a tape tracks this"):
        gt.parallel.shard(2 * w)
