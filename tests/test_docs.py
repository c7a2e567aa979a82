"""The examples in docstrings, in the README and under docs/ run, and print what they show.

A page's ```python blocks run in order, in one namespace. A block with `>>>` is a doctest, and one
that comes after `<!-- not run -->` is only compiled.
"""

import ast
import doctest
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest

import gradtape as gt
from tests.support import ROOT, SOURCE_FOLDERS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"(?P<not_run><!-- not run -->\s*)?^(?P<indent> *)```python\n(?P<code>.*?)^(?P=indent)```",
    re.MULTILINE | re.DOTALL,
)


@pytest.fixture(autouse=True)
def leave_no_trace(tmp_path, monkeypatch):
    """Examples write files and register gradients."""
    monkeypatch.chdir(tmp_path)
    factories = dict(gt.default_registry.factories)
    yield
    gt.default_registry.factories = factories
    gt.default_registry.version = object()


def docstrings_with_examples():
    for path in sorted(path for folder in SOURCE_FOLDERS for path in folder.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if ">>>" in source else ():
            match node:
                case ast.Expr(value=ast.Constant(value=str(text))) if ">>>" in text:
                    name = f"{path.relative_to(ROOT)}:{node.lineno}"
                    yield pytest.param(path, node.lineno - 1, text, id=name)


def check_doctest(text, namespace, path, lines_before):
    test = doctest.DocTestParser().get_doctest(text, {}, path.name, str(path), lines_before)
    test.globs = namespace  # not a copy, so that later blocks see its names
    report = []
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    runner = doctest.DocTestRunner(verbose=False, optionflags=flags)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)


def run_page(path):
    text = path.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        source = textwrap.dedent(block["code"])
        lines_before = text.count("\n", 0, block.start("code"))
        examples = doctest.DocTestParser().get_examples(source)
        if examples and not block["not_run"]:
            check_doctest(source, namespace, path, lines_before)
            continue
        source = "".join(example.source for example in examples) or source
        code = compile("\n" * lines_before + source, str(path), "exec")
        if not block["not_run"]:
            exec(code, namespace)
    gt.sync()  # an error that a pending op holds belongs to this page


@pytest.mark.parametrize(("path", "lines_before", "text"), list(docstrings_with_examples()))
def test_docstring(path, lines_before, text):
    check_doctest(text, {"__name__": "__main__", "gt": gt, "np": np}, path, lines_before)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_page(path):
    run_page(path)


@pytest.mark.parametrize(
    ("page", "error"),
    [
        ("```python\nx = 1\n```\n\n```python\n>>> x + 1\n3\n```\n", AssertionError),
        ("```python\n>>> x = 0\n```\n- item\n  ```python\n  1 / x\n  ```\n", ZeroDivisionError),
        ("<!-- not run -->\n```python\nx = (\n```\n", SyntaxError),
        ("<!-- not run -->\n\n```python\nx = 1 / 0\n```\n\n```python\nx\n```\n", NameError),
    ],
)
def test_a_wrong_page_fails(page, error):
    Path("page.md").write_text(page)
    with pytest.raises(error):
        run_page(Path("page.md"))
