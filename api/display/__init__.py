"""How gradtape's objects look in a terminal and in Jupyter, and the picture of a tape.

Importing this registers each display with `tape/engine/displayed.py`. A picture passes through
`folding.py`, `graph.py`, `labels.py`, `layout.py` and `svg.py`, in that order.
"""

from gradtape.display import modules, profiles, reports, summaries, tapes, tensors
from gradtape.display.drawing import Drawing

__all__ = ["Drawing"]
