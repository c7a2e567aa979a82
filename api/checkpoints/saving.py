"""`save`: write a nest to a safetensors file."""

from __future__ import annotations

from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import save_file

from gradtape import parallel
from gradtape.checkpoints import format
from gradtape.checkpoints.files import Location, writable
from gradtape.checkpoints.naming import named_values
from gradtape.tape import no_grad
from gradtape.tape.engine import peers
from gradtape.tape.engine.modes import execution
from gradtape.tape.engine.trace import lock

__all__ = ["save"]


def save(path: Location, nest: Any) -> None:
    """Write a nest of tensors, arrays, numbers, variables, modules and optimizers to a file.

    >>> gt.save("run.safetensors", {"layers": [gt.Variable([1.0, 2.0])], "epoch": 3})
    >>> list(gt.load("run.safetensors"))
    ['epoch', 'layers.0']

    Each tensor is named by its dotted path. A local file is replaced atomically, and is on the disk
    when this returns. `path` may also be a URL. With several processes, call this in all of them:
    the first one writes, and the others wait for it.
    """
    # "immediate" runs the pending step by itself first, so saving never changes a step's program.
    with execution("immediate"), no_grad(), lock:
        tensors = {name: x._tensor() for name, x in named_values("save", nest).items()}
    arrays, metadata = format.encode({name: x._read() for name, x in tensors.items()})
    with peers.awaited("save"):
        if parallel.process_index() == 0:
            _write(path, arrays, metadata)


def _write(path: Location, arrays: dict[str, Any], metadata: dict[str, str]) -> None:
    with writable(path) as draft:
        try:
            save_file(arrays, draft, metadata)
        except SafetensorError as error:
            raise OSError(f"save: {path} is unchanged, since writing failed: {error}") from None
