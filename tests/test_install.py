"""Installed away from the checkout, the package works.

Nothing is downloaded: a new environment borrows its dependencies from the running one.
"""

import os
import re
import shutil
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, SOURCE_FOLDERS, output_of

PIP = ("-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


@pytest.fixture
def clone(tmp_path):
    """A copy of what goes into the package, uncommitted changes included."""
    clone = tmp_path / "clone"
    for folder in SOURCE_FOLDERS:
        shutil.copytree(folder, clone / folder.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    return clone


def install_and_run_the_example(requirement, tmp_path):
    home, project = tmp_path / "environment", tmp_path / "project"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    # The `.pth` files in a folder that is added like this are not read, so the editable install
    # stays out of sight.
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    output_of(python, *PIP, "install", *OFFLINE, "--ignore-installed", requirement, env=env)

    project.mkdir()
    for name in ("ops", "gradients", "tape", "api"):
        (project / f"{name}.py").write_text("raise ImportError('this file belongs to the user')")
    example = (ROOT / "examples" / "train_digits.py").read_text()
    (project / "train.py").write_text(example + "print(gt.__file__)\n")
    output = output_of(python, "train.py", cwd=project, env=env)
    assert float(re.search(r"held-out images: ([\d.]+)%", output)[1]) >= 97
    assert Path(output.splitlines()[-1]).samefile(site_packages / "gradtape" / "__init__.py")


def test_from_a_wheel(clone, tmp_path):
    output_of(sys.executable, *PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, clone)
    (wheel,) = tmp_path.glob("gradtape-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = [path.relative_to(ROOT) for folder in SOURCE_FOLDERS for path in folder.rglob("*.py")]
    expected = {"gradtape/" + path.as_posix().removeprefix("api/") for path in sources}
    assert packed == expected | {"gradtape/py.typed"}
    install_and_run_the_example(wheel, tmp_path)


def test_from_a_git_url(clone, tmp_path):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for command in ("init", "add --all", "commit --no-gpg-sign --message test"):
        output_of(*git, *command.split(), cwd=clone)
    install_and_run_the_example(f"git+{clone.as_uri()}", tmp_path)
