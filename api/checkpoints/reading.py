"""Reading a safetensors file, whoever wrote it."""

from __future__ import annotations

import difflib
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors import SafetensorError, safe_open

from gradtape.checkpoints import format
from gradtape.checkpoints.files import Location, readable
from gradtape.tape import Tensor
from gradtape.tape.engine import DType, Shape, staging
from gradtape.tape.tensor import wrap

__all__ = ["CheckpointReader", "load"]


class _Entry(NamedTuple):
    """What the header says about a tensor."""

    code: str
    shape: Shape


class CheckpointReader:
    """A checkpoint's names, shapes and dtypes, and its tensors one at a time.

    Opening it reads only the header. It keeps the file open until `close`, or the end of a `with`
    block, so a later save to the same path does not change what it sees.
    """

    def __init__(self, path: Location) -> None:
        self.path = path
        with ExitStack() as resources:
            local = resources.enter_context(readable(path))
            try:
                # Not mapped: if the file shrank under a mapping, the process would crash.
                self._file: Any = resources.enter_context(safe_open(local, "np", backend="pread"))
                self.metadata: dict[str, str] = self._file.metadata() or {}
                """The file's own notes."""
                format.check_version(self.metadata)
                self._pairs = format.stored_as_pairs(self.metadata, self._file)
            except SafetensorError as error:
                raise ValueError(
                    f"cannot read checkpoint {path}: it is truncated, damaged or not a safetensors "
                    f"file ({error}). Pickles, such as PyTorch's .pt files, are never loaded; "
                    "convert them to safetensors"
                ) from None
            except ValueError as error:
                raise ValueError(f"cannot read checkpoint {path}: {error}") from None
            # The slices are not kept, since each holds the file open, even after it is closed.
            names = self._file.keys()
            slices = zip(names, map(self._file.get_slice, names))
            self._header = {name: _Entry(x.get_dtype(), tuple(x.get_shape())) for name, x in slices}
            self._resources = resources.pop_all()

    @property
    def names(self) -> list[str]:
        """The name of every tensor, in alphabetical order."""
        return list(self._header)

    def shape(self, name: str) -> Shape:
        """Return a tensor's shape, without reading it."""
        shape = self._entry(name).shape
        return shape[:-1] if name in self._pairs else shape

    def dtype(self, name: str) -> DType:
        """Return a tensor's dtype, without reading it."""
        code = self._entry(name).code
        if code not in format.DTYPES:
            raise TypeError(
                f"{name!r} in checkpoint {self.path} is {code}, which gradtape does not support; "
                "convert it, or read the other tensors by name with gt.CheckpointReader"
            )
        return np.dtype(np.complex128) if name in self._pairs else format.DTYPES[code]

    def tensor(self, name: str) -> Tensor:
        """Read one tensor."""
        self.dtype(name)  # raises for a name or a dtype that cannot be read
        try:
            array = self._file.get_tensor(name)
        except (SafetensorError, ValueError, OverflowError) as error:
            raise ValueError(f"cannot read {name!r} from checkpoint {self.path}: {error}") from None
        return wrap(staging.host_copy(format.from_pairs(array) if name in self._pairs else array))

    def _entry(self, name: str) -> _Entry:
        if name not in self._header:
            similar = difflib.get_close_matches(name, self._header, n=1)
            hint = f"did you mean {similar[0]!r}?" if similar else "see .names"
            raise KeyError(f"checkpoint {self.path} has no tensor named {name!r}; {hint}")
        return self._header[name]

    def __contains__(self, name: object) -> bool:
        return name in self._header

    def close(self) -> None:
        """Let go of the file."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(path: Location) -> dict[str, Tensor]:
    """Return every tensor in a safetensors file, by name. `path` may be a URL."""
    with CheckpointReader(path) as reader:
        return {name: reader.tensor(name) for name in reader.names}
