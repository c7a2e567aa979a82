"""The forward ops, one folder per family. `define.py` shows how one is made."""

from gradtape.ops import fft as fft
from gradtape.ops import linalg as linalg
from gradtape.ops import nn as nn
from gradtape.ops import publish
from gradtape.ops import random as random
from gradtape.ops import special as special
from gradtape.ops.arrays import sparse_sums
from gradtape.ops.elementwise import quotients
from gradtape.ops.products import batched_sums, library
from gradtape.ops.reductions import fused_sums
from gradtape.ops.surface import *
