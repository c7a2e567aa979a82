"""The public functions of this family: the `__all__` of each module."""

from gradtape.ops.products.convolution import *
from gradtape.ops.products.einsum import *
from gradtape.ops.products.matmul import *
from gradtape.ops.products.tensors import *
