"""Where a checkpoint lives. safetensors knows only local files, so a URL gets a local copy."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import fsspec
from fsspec.implementations.local import LocalFileSystem

Location: TypeAlias = "str | os.PathLike[str]"
"""A path, or any URL with "://" that fsspec can open."""


def _located(location: Location) -> tuple[fsspec.AbstractFileSystem, str]:
    # In a plain path, fsspec would cut the name off at "::", and take "data:" for a protocol.
    if "://" not in (name := os.fspath(location)):
        return LocalFileSystem(), os.path.expanduser(name)
    system, path = fsspec.url_to_fs(name)
    return system, path


@contextmanager
def readable(location: Location) -> Iterator[Path]:
    """Give a local file with the contents of `location`."""
    system, path = _located(location)
    if isinstance(system, LocalFileSystem):
        open(path, "rb").close()  # Python's errors say more about a bad path than the library's
        yield Path(path)
    else:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "download")
            system.get_file(path, str(copy))
            yield copy


@contextmanager
def writable(location: Location) -> Iterator[Path]:
    """Give a local path to write. If the block succeeds, that file takes `location`'s place."""
    system, path = _located(location)
    if isinstance(system, LocalFileSystem):
        with _replacing(Path(path).resolve()) as draft:
            yield draft
    else:
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "upload")
            yield draft
            system.put_file(str(draft), path)


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """Write beside the target and rename, so that it is always the old file or the new one."""
    if target.exists() and not target.is_file():
        raise OSError(f"{target} is not a regular file; give the name of one")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".gradtape-draft-", dir=target.parent) as folder:
        draft, new_file = Path(folder, "draft"), Path(folder, "new")
        new_file.touch()  # has the permissions that the umask gives, unlike the library's files
        yield draft
        _sync(draft)
        shutil.copymode(target if target.exists() else new_file, draft)
        draft.replace(target)
    _sync(target.parent)  # or a power cut could undo the rename


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
