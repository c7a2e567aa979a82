"""Write docs/op-table.md from the registry: `python docs/op_table.py`."""

import inspect
from collections import defaultdict
from pathlib import Path

import jax

import gradtape as gt
from gradtape.gradients import define
from gradtape.tape.engine import Op
from gradtape.tape.registry import NOT_DIFFERENTIABLE, PureFactory
from gradtape.tape.table import definitions

PAGE = Path(__file__).with_name("op-table.md")

HEAD = """\
# The op table

The {count} primitive ops, under the names that they have on a tape, in the gradient registry and in
error messages. `python docs/op_table.py` writes this page.

The second column names the public functions that are written directly on the op. Other functions
are composed of those. An op with none serves indexing, a transform, a gradient or a composed
function. To see what a call records, run it under [`gt.log_ops()`](debugging.md#logging-ops).

The last column links to the op's gradient. "Zero" marks a piecewise constant op. "None" marks one
that cuts the path, so that a source behind it is [unconnected](tape.md#unconnected-sources).

| op | recorded by | gradient |
|---|---|---|
"""


def public_functions():
    """Return the name of each, under the first module that has it, leaving out aliases."""
    names = {}
    for module in gt, gt.nn, gt.linalg, gt.fft, gt.special, gt.random:
        for name, function in inspect.getmembers(module, inspect.isfunction):
            if name == function.__name__:
                names.setdefault(function, f"{module.__name__.replace('gradtape', 'gt')}.{name}")
    return names


def globals_of(function):
    """Return the global objects that a function and its lambdas name, with tables spread out."""
    code = function.__code__
    codes = code, *filter(inspect.iscode, code.co_consts)
    named = [function.__globals__.get(name) for code in codes for name in code.co_names]
    named = [x for x in named if x is not definitions]
    return jax.tree.leaves([list(x.values()) if isinstance(x, dict) else x for x in named])


def functions_by_op():
    """Find the public functions that name each op; if none does, those with a helper that does."""
    direct, indirect = defaultdict(set), defaultdict(set)
    for function, name in public_functions().items():
        for x in globals_of(function):
            if isinstance(x, Op):
                direct[x.name].add(name)
            elif inspect.isfunction(x) and x.__name__.startswith("_"):
                for op in globals_of(x):
                    if isinstance(op, Op):
                        indirect[op.name].add(name)
    return indirect | direct


def formula_module(x):
    """Look through the wrappers of `gradients/define.py` for the module that has the formula."""
    if inspect.isfunction(x) and x.__module__ != define.__name__:
        return x.__module__
    if inspect.isfunction(x):
        parts = inspect.getclosurevars(x).nonlocals.values()
    elif isinstance(x, PureFactory):
        parts = [x.factory]
    else:
        parts = x if isinstance(x, tuple) else ()
    return next(filter(None, map(formula_module, parts)), None)


def gradient_of(name):
    factory = gt.default_registry.factories[name]
    if factory is NOT_DIFFERENTIABLE:
        return "none"
    if module := formula_module(factory):
        path = module.removeprefix("gradtape.gradients.").replace(".", "/") + ".py"
        return f"[{path}](../gradients/{path})"
    return "zero"


def page():
    functions, rows = functions_by_op(), []
    for name in sorted(name for name in gt.default_registry if name in definitions):
        recorders = ", ".join(f"`{function}`" for function in sorted(functions[name]))
        rows.append(f"| `{name}` | {recorders} | {gradient_of(name)} |\n")
    return HEAD.format(count=len(rows)) + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
