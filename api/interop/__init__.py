"""Exchanging arrays with other libraries, and functions with JAX."""

from gradtape.interop.dlpack import *
from gradtape.interop.exporting import *
from gradtape.interop.importing import *
