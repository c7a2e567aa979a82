"""The displays of a registry, and of the engine's statistics."""

from __future__ import annotations

import textwrap

from gradtape.display.tables import Table, html_panel
from gradtape.display.text import counted, escaped, printable
from gradtape.tape.engine.displayed import as_html, as_text
from gradtape.tape.engine.stats import Stats
from gradtape.tape.registry import NOT_DIFFERENTIABLE, GradientRegistry


def _groups(registry: GradientRegistry) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {"user-defined": [], "built-in": [], "not differentiable": []}
    for name in sorted(registry):
        if registry.factories[name] is NOT_DIFFERENTIABLE:
            groups["not differentiable"].append(name)
        else:
            groups["built-in" if _is_built_in(registry, name) else "user-defined"].append(name)
    return {f"{len(names)} {kind}": names for kind, names in groups.items() if names}


def _is_built_in(registry: GradientRegistry, name: str) -> bool:
    module = getattr(registry.factories[name], "__module__", None) or ""
    return module.startswith("gradtape.")


def _registry_title(registry: GradientRegistry) -> str:
    return f"GradientRegistry of {counted(len(registry.factories), 'op')}"


@as_text.register
def _registry_text(registry: GradientRegistry) -> str:
    paragraphs = [
        textwrap.fill(f"{heading}: {printable(', '.join(names))}", 88, subsequent_indent="  ")
        for heading, names in _groups(registry).items()
    ]
    return "\n".join([_registry_title(registry), *paragraphs])


@as_html.register
def _registry_html(registry: GradientRegistry) -> str:
    sections = (
        f"<details{' open' * (len(names) <= 20)}><summary>{heading}</summary>"
        f'<div style="margin-left:1.2em">{escaped(", ".join(names))}</div></details>'
        for heading, names in _groups(registry).items()
    )
    return html_panel(_registry_title(registry), "".join(sections))


as_text.register(Stats, str)


@as_html.register
def _stats_html(stats: Stats) -> str:
    totals = {
        "compiled run": stats.compiled_runs,
        "cold run": stats.cold_runs,
        "compilation": stats.compilations,
        "retrace": stats.retraces,
    }
    headings = ["latest runs", "ran", "why not compiled", "float32 widens at"]
    rows = [
        [
            counted(len(run.ops), "op"),
            "op by op" if run.why_cold else "as one XLA program",
            run.why_cold or "",
            run.widens_at or "",
        ]
        for run in stats.recent
    ]
    used = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    return Table(
        ", ".join(counted(count, noun) for noun, count in totals.items()),
        [headings[index] for index in used],
        [[row[index] for index in used] for row in rows],
        numeric=["latest runs"],
        notes=[f"Retraced: {reason}" for reason in stats.retrace_reasons],
    ).html()
