"""The built-in gradients, mirroring `gradtape.ops` file by file. `define.py` shows the form.

Importing this package fills `gt.default_registry`.
"""

from gradtape.gradients import (
    arrays,
    bounds,
    control,
    conversion,
    elementwise,
    fft,
    linalg,
    nn,
    products,
    random,
    reductions,
    special,
)
