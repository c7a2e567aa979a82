"""What gradtape adds to safetensors: a version, and a way to store complex128.

Both are entries in the metadata. A file without them is someone else's, and is read as it is.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gradtape.tape.engine.spec import BFLOAT16, DType

VERSION = 1

_VERSION_KEY = "gradtape.format_version"
_PAIRS_KEY = "gradtape.complex128"
"""Lists the tensors that are stored as float64, with a last axis for their two parts."""

DTYPES: dict[str, DType] = {
    "BOOL": np.dtype(bool),
    "BF16": BFLOAT16,
    "C64": np.dtype(np.complex64),
    **{f"F{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}
"""The dtypes that both gradtape and safetensors have, by their code in a header."""


def encode(arrays: Mapping[str, NDArray[Any]]) -> tuple[dict[str, NDArray[Any]], dict[str, str]]:
    """Return the arrays and the metadata that go into a file."""
    # The library writes an array's memory as it lies, whatever the strides are.
    stored = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {_VERSION_KEY: str(VERSION)}
    if pairs := [name for name, array in stored.items() if array.dtype == np.complex128]:
        stored |= {name: stored[name][..., None].view(np.float64) for name in pairs}
        metadata[_PAIRS_KEY] = json.dumps(pairs)
    return stored, metadata


def check_version(metadata: Mapping[str, str]) -> None:
    """Raise if a file is of a format that this release does not know."""
    version = metadata.get(_VERSION_KEY, str(VERSION))
    if version != str(VERSION):
        raise ValueError(
            f"it has format version {version}, and this gradtape reads version {VERSION}; "
            "upgrade gradtape"
        )


def stored_as_pairs(metadata: Mapping[str, str], file: Any) -> set[str]:
    """Return the names of the complex128 tensors in an open file."""
    damaged = ValueError(f"its metadata's {_PAIRS_KEY!r} does not match its tensors; it is damaged")
    try:
        names = set(json.loads(metadata.get(_PAIRS_KEY, "[]")))
    except (TypeError, ValueError, RecursionError):
        raise damaged from None
    if not names <= set(file.keys()) or any(
        (x.get_dtype(), x.get_shape()[-1:]) != ("F64", [2]) for x in map(file.get_slice, names)
    ):
        raise damaged
    return names


def from_pairs(array: NDArray[Any]) -> NDArray[Any]:
    """Undo what `encode` does to a complex128 array."""
    return array.view(np.complex128)[..., 0]
