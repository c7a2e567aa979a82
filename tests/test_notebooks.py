"""The notebooks run outside the checkout, show what their text says, and can be run again."""

import os
import re

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.support import ROOT

PATHS = sorted(ROOT.glob("notebooks/*.ipynb"))

CLAIMS = {
    "1_tour": [r"\(3\.0, 0\.1666666", r"\d\de-\d\d+ → ", "would cut the gradient", "StopGradient"],
    "2_writing_an_op": [
        "gradient function of LambertW disagrees",
        r"(?s)right gradients, to order 1.*wrong gradient \(order 2\).*right gradients, to order 3",
        "derivative 4 at 0: -64",
        r"by default: +0\.0\nstraight through: 6\.0",
    ],
    "3_training": [r"loss 2\.[23]", "as one XLA", r"9[6-9]\.\d% of 450", r"cell: sizes = gt\.sqrt"],
    "4_higher_derivatives": [
        r"Hessians: (.*)\nfrom the textbook: \1",
        r"wild: .* varies by \d\.\de-0[4-9]",
        r"by the tape: +(\[ *-?\d\.\d).*\nby finite differences: \1",
    ],
    "5_hard_gradients": [r"(?s)(?: true: ([^\n]*)\ngradtape: \1\n.*){8}", "Sqrt, in the backward"],
    "6_engine": ["'compiled_runs': 200, 'compilations': 0", "'compilations': 2", "widens at Sub"],
}

CTRL_C_SOON = """
import os, signal, threading
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
"""


def code_cells(notebook):
    return [(index, cell) for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]


def check_outputs(path, notebook):
    outputs = [output for _, cell in code_cells(notebook) for output in cell.outputs]
    assert [x for x in outputs if x.output_type == "error" or x.get("name") == "stderr"] == []
    assert any("image/png" in x.get("data", ()) for x in outputs)
    text = "".join(
        x.get("text") or x.data["text/plain"] + x.data.get("image/svg+xml", "") for x in outputs
    )
    assert [claim for claim in CLAIMS[path.stem] if not re.search(claim, text)] == []
    assert not re.search(r"/(tmp|home|Users|root|work|var)/|ipykernel_", text)


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Keep the kernels out of the user's IPython profile, and let them share compiled modules."""
    folder = tmp_path_factory.mktemp("kernels")
    return os.environ | {
        "IPYTHONDIR": str(folder / "ipython"),
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
        "OPENBLAS_NUM_THREADS": "1",  # other tests are using the other cores
    }


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_saved_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for _, cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    check_outputs(path, notebook)
    assert path.stat().st_size < 150_000
    for cell in notebook.cells:
        for link in re.findall(r"\]\((\w+\.ipynb)\)", cell.source):
            assert (path.parent / link).exists()


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_running_and_running_again(path, tmp_path, environment):
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=120)
    with client.setup_kernel(cwd=tmp_path, env=environment):
        for index, cell in code_cells(notebook):
            client.execute_cell(cell, index)
        check_outputs(path, notebook)
        if path.stem == "3_training":
            interrupt_the_training_loop(client)
        # Backwards, so that each cell meets what all the later ones have left behind.
        for index, cell in reversed(code_cells(notebook)):
            client.execute_cell(cell, index)


def interrupt_the_training_loop(client):
    """Interrupt an endless copy of the loop. Running the loop again then gives the same losses."""
    cells = code_cells(client.nb)
    index, loop = next((i, cell) for i, cell in cells if "optimizer.step" in cell.source)

    def run(source):
        client.execute_cell(nbformat.v4.new_code_cell(source), index)

    run("expected = losses")
    endless = loop.source.replace("in range(steps)", "in [0] * 10**7")
    with pytest.raises(CellExecutionError, match="KeyboardInterrupt"):
        run(CTRL_C_SOON + endless)
    run("assert all(np.isfinite(w.numpy()).all() for w in weights)")
    run(loop.source.replace("in range(steps)", "in range(20)"))
    run("np.testing.assert_allclose(losses, expected[:20], rtol=1e-3)")
