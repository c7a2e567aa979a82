"""What the Python array API standard lets a library ask about this namespace."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradtape.ops.conversion import Device, check_device
from gradtape.tape.engine import DType, backend
from gradtape.tape.methods import API_VERSIONS

__all__ = ["__array_api_version__", "__array_namespace_info__"]

__array_api_version__ = API_VERSIONS[-1]


class NamespaceInfo:
    """The capabilities, devices and dtypes of gradtape. The dtypes are those of NumPy."""

    def capabilities(self) -> dict[str, Any]:
        """Say which of the standard's optional features work."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        """Return the device that all tensors are on."""
        return backend.default_device()

    def devices(self) -> tuple[Device, ...]:
        """Return the devices that `device=` accepts."""
        return (self.default_device(),)

    def default_dtypes(self, *, device: Device = None) -> dict[str, Any]:
        """Return the dtype that each kind of Python number is given."""
        check_device("default_dtypes", device)
        return dict(np.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, DType]:
        """Return the standard's dtypes by name: all, or those of a kind as `isdtype` takes it."""
        check_device("dtypes", device)
        return dict(np.__array_namespace_info__().dtypes(kind=kind))


def __array_namespace_info__() -> NamespaceInfo:
    """Return the object that describes gradtape to libraries written for the standard."""
    return NamespaceInfo()
