"""Reading `einsum`'s subscripts, and checking them against the operands' shapes."""

from __future__ import annotations

import collections
import string
from collections.abc import Iterable
from typing import Any

from gradtape.ops.products.contraction import Labels
from gradtape.tape.engine import Shape

_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # in the order of implicit outputs


def from_sublists(inputs: Iterable[Iterable[Any]], output: Iterable[Any] | None) -> str:
    """Spell sublists, such as `[0, ..., 1]`, as subscripts."""

    def spell(label: Any) -> str:
        if label is Ellipsis:
            return "..."
        if label not in range(len(_LETTERS)):
            raise ValueError(f"einsum: a sublist holds {label!r}; use 0 to 51, or an Ellipsis")
        return _LETTERS[label]

    subscripts = ",".join("".join(map(spell, sublist)) for sublist in inputs)
    return subscripts if output is None else f"{subscripts}->{''.join(map(spell, output))}"


def parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[list[Labels], Labels]:
    """Return the labels of each operand's axes, and of the result's.

    A label is a letter or, for an axis under an ellipsis, its position from the ellipsis's end.
    """
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(shapes):
        raise ValueError(
            f"einsum: {subscripts!r} names {len(terms)} operand(s), but {len(shapes)} are given; "
            "give one term per operand"
        )
    inputs = [_input_labels(term, shape) for term, shape in zip(terms, shapes)]
    counts = collections.Counter(label for labels in inputs for label in labels)
    unnamed = sum(isinstance(label, int) for label in counts)
    if not arrow:
        right = "..." + "".join(letter for letter in _LETTERS if counts[letter] == 1)
    elif unnamed and "..." not in right:
        raise ValueError(
            f"einsum: the output of {subscripts!r} leaves out the axes under '...'; add '...' to "
            "it, or name those axes"
        )
    output = _labels(right, unnamed)
    for label in output:
        if not counts[label] or output.count(label) > 1:
            raise ValueError(
                f"einsum: the output of {subscripts!r} cannot have {label!r} there; use the "
                "operands' labels, each at most once"
            )
    return inputs, output


def _labels(term: str, unnamed: int) -> Labels:
    before, ellipsis, after = term.partition("...")
    if not set(before + after).issubset(_LETTERS):
        raise ValueError(f"einsum: cannot read the term {term!r}; use letters, and one '...'")
    return (*before, *range(-unnamed if ellipsis else 0, 0), *after)


def _input_labels(term: str, shape: Shape) -> Labels:
    labels = _labels(term, len(shape) - len(term.replace("...", "")))
    if len(labels) != len(shape):
        raise ValueError(
            f"einsum: the term {term!r} does not fit shape {shape}; give one letter per axis, or "
            "'...' for several"
        )
    return labels


def lengths_of(inputs: list[Labels], shapes: tuple[Shape, ...]) -> dict[Any, int]:
    """Return the length that each label stands for. Between operands, a length of 1 broadcasts."""
    lengths: dict[Any, int] = {}
    for labels, shape in zip(inputs, shapes):
        for label, length in zip(labels, shape):
            own, known = shape[labels.index(label)], lengths.get(label, 1)
            if length != own:
                raise _mismatch(label, own, length, shapes)
            if known == 1:
                lengths[label] = length
            elif length not in (1, known):
                raise _mismatch(label, known, length, shapes)
    return lengths


def _mismatch(label: Any, first: int, second: int, shapes: tuple[Shape, ...]) -> ValueError:
    name = repr(label) if isinstance(label, str) else "an axis under '...'"
    return ValueError(
        f"einsum: {name} has both length {first} and length {second}, in shapes "
        f"{' and '.join(map(str, shapes))}; reshape an operand, or use another label"
    )
