"""Which names a function's code may read, from its bytecode."""

from __future__ import annotations

import dis
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType

_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"}
_VARIABLE_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"}
_APPENDERS = {"append", "extend", "add"}
_REFLECTION = {"getattr", "hasattr", "attrgetter", "vars", "__dict__", "asdict", "astuple"}

READ, CALLED, UPDATED = "read", "called", "updated"
"""How a name is used. `UPDATED` is the `n` of `n += 1`, `n[0] += 1` and `n.append(x)`: its old
value goes nowhere else, so if it is a mere tally it cannot affect a result."""


@dataclass
class Reads:
    variables: set[tuple[str, str]] = field(default_factory=set)
    """Globals and closure variables, each with a way in which it is used."""
    attributes: set[tuple[str, str]] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)

    @property
    def reflects(self) -> bool:
        """Whether it may read attributes that it does not name."""
        return any(name in _REFLECTION for name, _ in self.variables | self.attributes)


@lru_cache(maxsize=4096)
def reads_of(code: CodeType) -> Reads:
    """Return the names that some code uses, its nested functions and comprehensions included."""
    reads = Reads()
    instructions = [i for i in dis.get_instructions(code) if i.opname != "EXTENDED_ARG"]
    # The load and the store of `n += 1` come from the very same characters of the source.
    stores = {(i.argval, i.positions) for i in instructions if i.opname.startswith("STORE_")}
    for index, instruction in enumerate(instructions):
        name = instruction.argval
        if instruction.opname in _LOADS:
            after = instructions[index + 1 : index + 4]
            updated = (
                (name, instruction.positions) in stores
                or (_is_method(after[0]) and after[0].argval in _APPENDERS)
                or [i.opname for i in after[1:]] == ["COPY", "COPY"]
            )
            use = UPDATED if updated else CALLED if _is_method(instruction) else READ
            names = reads.variables if instruction.opname in _VARIABLE_LOADS else reads.attributes
            names.add((name, use))
        elif instruction.opname == "IMPORT_NAME":
            reads.imports |= {name, name.partition(".")[0]}
        elif instruction.opname == "IMPORT_FROM":
            reads.attributes.add((name, READ))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            nested = reads_of(constant)
            reads.variables |= nested.variables
            reads.attributes |= nested.attributes
            reads.imports |= nested.imports
    return reads


def _is_method(instruction: dis.Instruction) -> bool:
    # From Python 3.12 on it is a flag of LOAD_ATTR, which `dis` describes with "NULL|self".
    return instruction.opname == "LOAD_METHOD" or "NULL|self" in instruction.argrepr
