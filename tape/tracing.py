"""Tracing: run some Python once on stand-ins, which have a shape and a dtype but no value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from gradtape.tape.engine.cache import Cache
from gradtape.tape.engine.program import Builder, Program, picker
from gradtape.tape.engine.spec import Spec, spec_of
from gradtape.tape.engine.trace import Trace, steps_in, thread
from gradtape.tape.overlay import Overlay
from gradtape.tape.scalar import Scalar
from gradtape.tape.table import ops
from gradtape.tape.tensor import Tensor
from gradtape.tape.variable import Variable


class Tracing(Overlay):
    """One run of a function on stand-ins, and everything that it did.

    Seen as a program, its inputs are the arguments, the old values of the variables that it
    assigns, and whatever else it `captured`. Its outputs are the results, then those variables'
    new values. The variables themselves are left as they were.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Sequence[Any]],
        specs: Sequence[Spec],
        around: Iterable[Trace] = (),
    ) -> None:
        """Trace `function`, which returns a list. It may use the tensors pending in `around`."""
        super().__init__()
        self.made_variables = False
        outer = thread.trace
        self.trace = trace = Trace(name)
        self._parameters = Trace(name)
        self.traces = trace, self._parameters
        trace.around = [self._parameters, outer, *outer.around, *around]
        trace.overlay, trace.scope = self, outer.scope
        stand_ins = list(map(self._stand_in, specs))
        try:
            thread.trace = trace
            results = function(*[Scalar(x) if s.weak else x for x, s in zip(stand_ins, specs)])
            self.result_count = len(results)
            # Through an op, so that each has a slot, even an argument that was never used.
            outputs = [*results, *map(self.value_of, self.written)]
            ops.identity_n([*stand_ins, *self.written.values(), *outputs, 0])
        finally:
            thread.trace = outer
        log, trace.log = trace.log, []  # its tensors point back at it: that would be a cycle
        trace.overlay, trace.around, trace.leaves = None, [], {}

        key = log[-1], len(specs) + len(self.written)
        self.script = _scripts.get(key) or _scripts.put(
            key, Script(log, key[1]), len(log), log[-1].shared
        )
        self.loaded = picker(self.script.inputs)(log)
        """The tensor or number that each input was, while tracing."""
        variables = {id(x): v for v, x in (self.values | self.written).items()}
        self.captured = [variables.get(id(x), x) for x in self.loaded[len(specs) :]]
        """The variables that it assigns, then the other variables, tensors and numbers it uses."""

    def _stand_in(self, spec: Spec) -> Tensor:
        tensor = Tensor()
        tensor._source = self._parameters
        tensor._spec = spec_of(spec.shape, spec.dtype) if spec.weak else spec
        return tensor

    def first_value(self, variable: Variable) -> Tensor:
        return self._stand_in(super().first_value(variable)._spec)


class Script:
    """The structure of a traced function, shared by all tracings that record the same ops."""

    def __init__(self, log: list[Any], leading: int) -> None:
        """The last step lists the `leading` inputs, then the outputs, then a dummy."""
        *self.steps, last = steps_in(log)
        self.specs = {slot: spec for step in (*self.steps, last) for slot, spec in step.loads}
        del self.specs[last.operands[-1]]
        self.inputs = list(dict.fromkeys([*last.operands[:leading], *self.specs]))
        self.outputs = last.operands[leading:-1]

    @cached_property
    def program(self) -> Program:
        """The script as a program: the same object for equal programs, so they compile once."""
        builder = Builder(self.specs[slot] for slot in self.inputs)
        slots = dict(zip(self.inputs, builder.inputs))
        builder.copy(self.steps, slots)
        program = builder.finish(slots[slot] for slot in self.outputs)
        key = program.key()
        return _programs.get(key) or _programs.put(key, program, len(program.specs))


_scripts: Cache[Script] = Cache(budget=131_072)
_programs: Cache[Program] = Cache(budget=131_072)
