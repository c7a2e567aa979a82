"""Data parallelism: the same training loop on one device, on several, and in several processes."""

from __future__ import annotations

import warnings
from typing import Any

import jax
import numpy as np

from gradtape import ops
from gradtape.tape import Tensor, Variable
from gradtape.tape.engine import backend, mesh, peers, sharded
from gradtape.tape.engine.flush import flush, read
from gradtape.tape.engine.trace import thread
from gradtape.tape.tensor import wrap
from gradtape.tape.variable import assign_together, version

__all__ = [
    "initialize", "shard", "gather", "barrier", "process_index", "process_count", "device_count",
]  # fmt: skip


def initialize(address: str, process_count: int, process_index: int, timeout: int = 300) -> None:
    """Join this process to the others. Call it in each, before anything is computed.

    `address` is "host:port". Process 0 listens there, and on no other interface. No process waits
    longer than `timeout` seconds for another: to start, to reach a step, or to exit.
    """
    host, _, port = address.rpartition(":")
    if not (host and port.isdigit()):
        raise ValueError(f"parallel.initialize: the address is {address!r}; give 'host:port'")
    if not 0 <= process_index < process_count:
        raise ValueError(
            f"parallel.initialize: process_index is {process_index} of {process_count}; number "
            "the processes from 0"
        )
    if not (isinstance(timeout, int) and timeout > 0):
        raise ValueError(f"parallel.initialize: timeout is {timeout!r}; give whole seconds, from 1")
    jax.distributed.initialize(
        address,
        process_count,
        process_index,
        cluster_detection_method="deactivate",  # which would query a cloud's metadata service
        coordinator_bind_address=address,
        initialization_timeout=timeout,
        heartbeat_timeout_seconds=timeout,
        shutdown_timeout_seconds=timeout,
    )
    if process_count > 1:
        peers.timeout = timeout
        barrier()  # the first collective sets up connections, and has a short deadline of its own


def process_index() -> int:
    """Return this process's number, which is 0 if it is the only one."""
    return int(jax.process_index())


def process_count() -> int:
    """Return the number of processes."""
    return int(jax.process_count())


def device_count() -> int:
    """Return the number of devices in all processes, which a batch's length should divide by."""
    return int(jax.device_count())


def barrier() -> None:
    """Wait until every process has called this. With one process, do nothing."""
    if peers.timeout:
        peers.meet(peers.digest("barrier"))


def shard(batch: Any, *, per_process: bool = False) -> Any:
    """Split the first axis of each array in a nest over all devices, and return them as tensors.

    >>> x, labels = gt.parallel.shard((np.ones((8, 3)), np.arange(8)))
    >>> x.shape, gt.sum(labels).item()
    ((8, 3), 28)

    The tensors stand for the whole batch, and each device computes on its own rows. Every process
    passes the same batch; or, with `per_process=True`, its own rows, equally many in each.
    """
    _run_pending("shard")  # so that the step ahead starts from the same point in every process
    return jax.tree.map(lambda x: _shard(ops.asarray(x), per_process), batch)


def _shard(x: Tensor, per_process: bool) -> Tensor:
    if not x.shape:
        raise ValueError(f"parallel.shard: a {x._spec} has no batch axis; leave it out of the nest")
    if x._taped():
        raise ValueError(
            "parallel.shard: a gradient cannot flow back through it, and a tape tracks this "
            "tensor; shard the data first, and watch the result"
        )
    if device_count() == 1 or sharded.is_split(read(x)):
        return x
    host = x._read()
    shape = (len(host) * (process_count() if per_process else 1), *host.shape[1:])
    divides = shape[0] % device_count() == 0
    if not divides:
        problem = f"parallel.shard: {shape[0]} rows do not divide among {device_count()} devices"
        remedy = f"use a multiple of {device_count()}"
        if shape != host.shape:
            raise ValueError(f"{problem}; {remedy} in all")
        warnings.warn(f"{problem}, so each computes all of them; {remedy}", stacklevel=1)
    sharded.active = True
    with backend.own_scope():
        placement = mesh.placement(everyone=True, split=divides)
        array = jax.make_array_from_process_local_data(placement, host, shape)
    if peers.timeout and not per_process:
        peers.tag(array, peers.checksum(host))
    return wrap(array)


def gather(nest: Any) -> Any:
    """Return the whole value of each tensor in a nest, as a NumPy array. Every process calls it.

    This is `.numpy()` for a tensor with a row per example, whose rows are in several processes.
    """

    def whole(x: Any) -> Variable:
        x = ops.asarray(x)
        copy = Variable(np.zeros(x.shape, x.dtype), trainable=False)  # which every device gets
        assign_together([copy], lambda: [version(x, x.dtype)])
        return copy

    _run_pending("gather")  # or XLA might gather the operands, and compute every row everywhere
    copies = jax.tree.map(whole, nest)
    _run_pending("gather")
    return jax.tree.map(Variable.numpy, copies)


def _run_pending(name: str) -> None:
    trace = thread.trace
    if trace.tracing:
        raise RuntimeError(
            f"parallel.{name}: it cannot run while {trace.tracing} traces a function; call it "
            "outside that function"
        )
    if device_count() > 1:
        flush(trace)
