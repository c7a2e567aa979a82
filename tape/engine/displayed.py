"""The table through which objects reach their displays, which `gradtape.display` defines."""

from __future__ import annotations

from functools import singledispatch


@singledispatch
def as_text(subject: object) -> str:
    """Return what a terminal shows for an object."""
    return object.__repr__(subject)


@singledispatch
def as_html(subject: object) -> str | None:
    """Return what Jupyter shows for an object, or None if its text will do."""
    return None


class Displayed:
    """Something that is shown by the functions registered for its class."""

    __slots__ = ()

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str | None:
        return as_html(self)
