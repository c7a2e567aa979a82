"""Explain why a target does not depend on a source."""

from __future__ import annotations

from typing import Any

import jax

from gradtape.tape.recording import Recording
from gradtape.tape.registry import NOT_DIFFERENTIABLE, GradientRegistry
from gradtape.tape.sections import STOP_GRADIENT, descendants
from gradtape.tape.tensor import Operand
from gradtape.tape.variable import Variable


def unconnected_error(
    recording: Recording,
    registry: GradientRegistry,
    targets: list[Operand],
    sources: Any,
    index: int,
) -> ValueError:
    """Return the error for leaf number `index` of `sources`."""
    path, source = jax.tree.leaves_with_path(sources)[index]
    name = f"sources{jax.tree_util.keystr(path)}" if path else "the source"
    what = (
        f"variable {source.name!r}" if isinstance(source, Variable) else f"a {source._spec} tensor"
    )
    return ValueError(
        f"gradient: the target is not connected to {name} ({what}): "
        f"{_cause(recording, registry, targets, source)}. If that is intended, pass "
        "unconnected_gradients='zero' or 'none'"
    )


def _cause(
    recording: Recording, registry: GradientRegistry, targets: list[Operand], source: Operand
) -> str:
    if not source._spec.inexact:
        return f"it has the integer or bool dtype {source.dtype}; make it a float, with .astype()"
    places = recording.places_of(source)
    if not places and not recording.tracks(source):
        return "it was never watched; call tape.watch() on it inside the block, before it is used"

    entries = recording.entries()
    downstream = descendants(entries, places)
    ends = {place for target in targets for place in recording.places_of(target)}
    upstream = set(ends)
    suspects: list[str] = []
    for kernel, inputs, outputs in reversed(entries):
        name = kernel.op.name
        on_path = not upstream.isdisjoint(outputs)
        if on_path:
            upstream.update(inputs)
        if downstream.isdisjoint(inputs):
            continue
        factory = registry.factories.get(name)
        if on_path and factory is NOT_DIFFERENTIABLE:
            return f"the path is cut by {name}, which is not differentiable"
        if on_path and not registry.is_pure(name):
            suspects.insert(0, f"the path is cut by {name}, whose gradient function returned None")
        elif name == STOP_GRADIENT:
            suspects.append(f"the path is cut by {name} (gt.stop_gradient)")
        elif not any(spec.inexact for spec in kernel.outputs):
            suspects.append(f"the path is cut by {name}, whose result is {kernel.outputs[0].dtype}")
    # What follows a cut is not recorded, so from here on the tape cannot tell which cause it was.
    if recording.escaped:
        suspects.append("a tracked value left the tape through .numpy() or .item()")
    if not ends:
        suspects.append(
            "the target was computed outside the `with` block, while the tape was paused, or "
            "from nothing that the tape watches; compute it inside the block"
        )
    if not suspects:
        return "the target was computed without it, or from it before it was watched"
    return "; or ".join(list(dict.fromkeys(suspects))[-4:])
