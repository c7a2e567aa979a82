"""One process of a parallel test, and the means to start it."""

import functools
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

import gradtape as gt
from tests.api.parallel import scenarios
from tests.support import ROOT


@contextmanager
def started(folder, names, processes, devices, timeout=120):
    """Start processes that each run the named scenarios, and end any that outlive the block."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = {name: x for name, x in os.environ.items() if not name.lower().endswith("_proxy")}
    env |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    with ExitStack() as stack:
        workers = []
        for index in range(processes):
            arguments = map(str, [folder, port, processes, index, timeout, *names])
            log = stack.enter_context(open(folder / f"{index}.log", "w"))
            command = [sys.executable, "-m", __name__, *arguments]
            worker = subprocess.Popen(command, cwd=ROOT, env=env, stdout=log, stderr=log)
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        yield workers


def result_of(worker, folder, index):
    assert worker.wait(300) == 0, (folder / f"{index}.log").read_text()
    return pickle.loads((folder / f"{index}.pickle").read_bytes())


def listening():
    """Return the local addresses, as Linux writes them, on which this process listens."""
    ours = set()
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(FileNotFoundError):
            ours.add(os.readlink(descriptor))
    tables = Path("/proc/self/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in ours]


def without_peer(fate):
    x = gt.parallel.shard(np.ones(2))
    gt.sum(x).item()

    def go_on():
        gt.parallel.barrier()  # the peer may be gone before this has returned here
        if gt.parallel.process_index() == 1:
            fate()
        gt.sum(x).item()

    start = time.monotonic()
    error = scenarios.error_of(go_on)
    return {"error": error, "seconds": time.monotonic() - start}


def main(folder, port, processes, index, timeout, *names):
    os.chdir(folder)
    if int(processes) > 1:
        from jaxlib import _jax

        # Gloo would listen on whatever the host's name resolves to, and JAX has no setting for it.
        gloo = _jax.make_gloo_tcp_collectives
        _jax.make_gloo_tcp_collectives = functools.partial(gloo, hostname="127.0.0.1")
        gt.parallel.initialize(f"127.0.0.1:{port}", int(processes), int(index), int(timeout))
    known = vars(scenarios) | {
        "listening": listening,
        "dead_peer": lambda: without_peer(lambda: signal.raise_signal(signal.SIGKILL)),
        "stuck_peer": lambda: without_peer(signal.pause),
    }
    Path(f"{index}.pickle").write_bytes(pickle.dumps({name: known[name]() for name in names}))
    if names[-1].endswith("_peer"):
        os._exit(0)  # JAX would wait for the peer once more


if __name__ == "__main__":
    main(*sys.argv[1:])
