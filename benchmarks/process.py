"""Measuring in a process of one's own: starting it, and reading its memory. Linux only."""

import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path


def in_new_process(module, *arguments):
    """Run a module, and return the JSON that it prints last. Its log is shown only if it fails."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    child = subprocess.run(command, env=environment, capture_output=True, text=True)
    if child.returncode:
        raise RuntimeError(f"`python {' '.join(command[1:])}` failed:\n{child.stderr[-3000:]}")
    return json.loads(child.stdout.splitlines()[-1])


def fresh(function, *arguments):
    """Call a function in a new process. Its arguments and its result travel as JSON."""
    module = sys.modules[function.__module__].__spec__.name  # the real name, even of `__main__`
    return in_new_process(__spec__.name, module, function.__name__, json.dumps(arguments))


def _peak_megabytes():
    # Not `ru_maxrss`, which starts from the parent's peak and cannot be reset.
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def watch_memory():
    """Return a function that says how many MB above its present size this process has been."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present size
    start = _peak_megabytes()
    return lambda: _peak_megabytes() - start


if __name__ == "__main__":
    module, function, arguments = sys.argv[1:]
    print(json.dumps(getattr(importlib.import_module(module), function)(*json.loads(arguments))))
