"""A module as a table of the modules inside it, with their variables and parameter counts."""

from __future__ import annotations

from collections.abc import Container

from gradtape.display.tables import MAX_ROWS, Table, both_ends, table_of
from gradtape.display.text import counted, listed
from gradtape.nn.module import Module, _walk
from gradtape.tape import Variable


@table_of(Module)
def _module_table(model: Module) -> Table:
    # Each variable is found once, so one that is tied counts only where it first appears.
    found = list(_walk(model, "", set()))
    modules = {path: x for path, x in found if isinstance(x, Module)}
    owned: dict[str, dict[str, Variable]] = {path: {} for path in modules}
    totals = dict.fromkeys(modules, 0)
    for path, x in found:
        if isinstance(x, Variable):
            owners = _owners(path, modules)
            owned[owners[-1]][path.removeprefix(f"{owners[-1]}.")] = x
            for owner in owners:
                totals[owner] += x.size

    # Of a large model, the outer levels say more than a few of the innermost layers would.
    depths = {path: len(_owners(path, modules)) for path in modules if path or owned[path]}
    while len(depths) > MAX_ROWS and (deepest := max(depths.values())) > 1:
        depths = {path: depth for path, depth in depths.items() if depth < deepest}
    paths = list(depths)

    def row(index: int) -> list[str]:
        path = paths[index]
        variables = [
            f"{name} {list(v.shape)}" + " (not trainable)" * (not v.trainable)
            for name, v in owned[path].items()
        ]
        kind = type(modules[path]).__name__
        return [path or "(itself)", kind, listed(variables, 4), f"{totals[path]:,}"]

    variables = [x for _, x in found if isinstance(x, Variable)]
    trainable = sum(v.size for v in variables if v.trainable)
    title = f"{type(model).__name__}: {counted(totals[''], 'parameter')}"
    if variables:
        title += " in " + " and ".join(sorted({str(v.dtype) for v in variables}))
    if trainable < totals[""]:
        title += f", {trainable:,} of them trainable"
    headings = ["module", "class", "variables", "parameters"]
    return Table(title, headings, both_ends(len(paths), row), numeric=["parameters"])


def _owners(path: str, modules: Container[str]) -> list[str]:
    """Return the paths of the modules around something, outermost first."""
    keys = path.split(".")
    prefixes = (".".join(keys[:count]) for count in range(len(keys)))
    return [prefix for prefix in prefixes if prefix in modules]
