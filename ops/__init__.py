"""The forward ops, one file per family. `define.py` shows how one is made."""

from gradtape.ops import nn as nn
from gradtape.ops import publish, quotients
from gradtape.ops.surface import *
