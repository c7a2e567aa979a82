"""The built-in gradients, one file per family of `gradtape.ops`. `define.py` shows the form.

Importing this package fills `gt.default_registry`.
"""

from gradtape.gradients import (
    arithmetic,
    bounds,
    conversion,
    indexing,
    logic,
    manipulation,
    nn,
    products,
    reduction,
    selection,
    transcendental,
)
