"""Gradients of the ops that run a traced function. Each replays it under a tape of its own.

They are not memoised, since the function may hold users' gradient functions.
"""

from gradtape.gradients.control import mapping, recomputing, scanning
