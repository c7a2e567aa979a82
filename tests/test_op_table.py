"""The manual's table of ops is the one that the registry gives."""

import runpy

from tests.support import ROOT

SCRIPT = runpy.run_path(str(ROOT / "docs" / "op_table.py"))


def test_the_page_is_up_to_date():
    written = SCRIPT["PAGE"].read_text(encoding="utf-8")
    assert written == SCRIPT["page"](), "run `python docs/op_table.py`, and commit the page"


def test_each_kind_of_row():
    rows = SCRIPT["page"]().splitlines()
    link = "[products/matmul.py](../gradients/products/matmul.py)"
    assert f"| `MatMul` | `gt.matmul` | {link} |" in rows
    assert "| `Floor` | `gt.floor` | zero |" in rows
    assert "| `ArgMax` | `gt.argmax` | none |" in rows
