"""The engine: it defers ops, runs them when needed, and compiles the programs that repeat.

It knows nothing of gradients. Read `trace.py`, `flush.py`, `plan.py`, `cold.py`, `hotness.py`,
`compiled.py` and `launch.py`, in that order. The names below are what an op or a rewrite pass is
written with.
"""

from gradtape.tape.engine.cache import clear_caches
from gradtape.tape.engine.op import Kernel, Op
from gradtape.tape.engine.passes import passes
from gradtape.tape.engine.program import Builder, Instruction, Program, constant
from gradtape.tape.engine.rewriter import Rewriter
from gradtape.tape.engine.spec import Array, DType, Shape, Spec, spec_of

__all__ = [
    "Array", "Builder", "DType", "Instruction", "Kernel", "Op", "Program", "Rewriter", "Shape",
    "Spec", "clear_caches", "constant", "passes", "spec_of",
]  # fmt: skip
