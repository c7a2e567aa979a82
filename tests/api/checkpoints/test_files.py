"""Checkpoints as files: where they go, how they are replaced, and bad ones."""

import json
import os
import pickle
import stat
from pathlib import Path

import fsspec
import jax
import numpy as np
import pytest
from safetensors.numpy import save_file

import gradtape as gt
from tests.support import in_fresh_process


def file_with(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(dtype, shape, length):
    return {"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, length]}}


def open_files():
    return [link.resolve() for link in Path("/proc/self/fd").iterdir()]


def test_the_reader_describes_a_file_and_reads_one_tensor(path):
    gt.save(path, {"weight": np.ones((2, 3), np.float32), "z": 1j})
    with gt.CheckpointReader(path) as reader:
        gt.save(path, {"other": 0})
        assert reader.metadata["gradtape.format_version"] == "1"
        assert [(name, reader.shape(name), reader.dtype(name)) for name in reader.names] == [
            ("weight", (2, 3), np.float32),
            ("z", (), np.complex128),
        ]
        assert "z" in reader and reader.tensor("z").item() == 1j
        with pytest.raises(KeyError, match="did you mean 'weight'"):
            reader.tensor("wieght")
    with pytest.raises(ValueError, match="closed"):
        reader.tensor("z")


def test_a_closed_reader_lets_go_of_its_file(path):
    gt.save(path, 1)
    with gt.CheckpointReader(path) as reader:
        assert path.resolve() in open_files()
    assert reader.names == ["value"] and path.resolve() not in open_files()


def test_anyones_file_is_read(path):
    save_file({"h.0.w": np.arange(2, dtype=np.float16)}, path, {"format": "pt"})
    assert gt.load(path)["h.0.w"].tolist() == [0, 1]
    path.write_bytes(file_with(entry("F8_E4M3", [1], 1), b"0"))
    with pytest.raises(TypeError, match=r"'w' in checkpoint .* is F8_E4M3"):
        gt.load(path)


def test_a_url_is_saved_and_restored(tmp_path):
    url = f"memory://{tmp_path.name}/run[1].safetensors"
    gt.save(url, [1.0])
    gt.save(url, [2.0])
    assert gt.restore(url, [gt.Variable(0.0)])[0].item() == 2
    fsspec.filesystem("memory").rm_file(url)
    with pytest.raises(FileNotFoundError):
        gt.load(url)
    gt.save(f"file://{tmp_path}/new/run", [3.0])
    assert gt.load(tmp_path / "new/run")["0"].item() == 3


@pytest.mark.parametrize("name", ["run1::2.safetensors", "data:1", "local:1", "~/run"])
def test_a_plain_path_is_not_taken_for_a_url(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    gt.save(name, 1)
    assert os.listdir() == [name.removeprefix("~/")]
    assert gt.load(name)["value"].item() == 1


def test_a_save_keeps_permissions_and_follows_a_link(path):
    link, plain = path.with_name("latest"), path.with_name("plain")
    link.symlink_to(path.name)
    plain.touch()
    gt.save(link, 1)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    gt.save(link, 2)
    assert link.is_symlink() and gt.load(path)["value"].item() == 2
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert set(path.parent.iterdir()) == {path, link, plain}


def test_the_data_is_synced_before_the_rename_and_the_folder_after(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    gt.save(path, 1)
    assert synced == [(path.stat().st_ino, False), (path.parent.stat().st_ino, True)]


def test_only_the_first_process_writes(path, monkeypatch):
    monkeypatch.setattr(jax, "process_index", lambda: 1)
    gt.save(path, 1)
    assert not path.exists()


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(OSError, match="not a regular file"):
        gt.save(tmp_path, 1)
    with pytest.raises(IsADirectoryError):
        gt.load(tmp_path)
    with pytest.raises(FileNotFoundError):
        gt.load(tmp_path / "absent")


def test_a_truncated_or_foreign_file_is_refused(path):
    gt.save(path, np.ones(4))
    whole = path.read_bytes()
    for contents in b"", whole[:5], whole[:20], whole[:-1], whole + b"0", pickle.dumps([1] * 9):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match="truncated, damaged or not a safetensors file"):
            gt.load(path)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"gradtape.format_version": "2"}, "format version 2.*upgrade gradtape"),
        *[({"gradtape.complex128": x}, "damaged") for x in ('["w"]', '["v"]', "[[]]", "1", "[")],
    ],
)
def test_metadata_that_we_cannot_follow_is_refused(path, metadata, message):
    save_file({"w": np.ones(3)}, path, metadata)
    with pytest.raises(ValueError, match=message):
        gt.load(path)


def test_lying_headers_and_a_full_disk_under_limits(path):
    lies = [
        (2**62).to_bytes(8, "little") + b"{}",
        (99_000_000).to_bytes(8, "little") + b"{}",
        (100_000).to_bytes(8, "little") + b"[" * 100_000,
        file_with(entry("F32", [2**38], 2**40), b"0000"),
        file_with(entry("F32", [2**38], 4), b"0000"),
        file_with(entry("F32", [2**62, 2**62], 4), b"0000"),
        file_with(entry("F32", [0, 2**62, 2**62], 0)),
        file_with(entry("F32", [1] * 1000, 4), b"0000"),
        file_with(entry("F32", [-1], 4), b"0000"),
    ]
    for index, contents in enumerate(lies):
        path.with_name(f"lie{index}").write_bytes(contents)
    gt.save(path, 1)
    source = f"""
        import pathlib, resource, time, numpy as np, pytest, gradtape as gt
        path = pathlib.Path({str(path)!r})
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        with pytest.raises(OSError, match="unchanged"):
            gt.save(path, np.ones(1000))

        pages = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (64 << 20),) * 2)
        start = time.process_time()
        for lie in path.parent.glob("lie*"):
            with pytest.raises(ValueError, match="cannot read"):
                gt.load(lie)
            lie.unlink()
        assert time.process_time() - start < 1
    """
    # Otherwise each of XLA's threads reserves 64 MB as it starts, maybe after the cap is set.
    in_fresh_process(source, os.environ | {"MALLOC_ARENA_MAX": "1"})
    assert gt.load(path)["value"].item() == 1
    assert list(path.parent.iterdir()) == [path]
