"""The dtypes and constants of the array API standard. They are NumPy's own objects."""

import jax.numpy as jnp
from numpy import (
    bool,
    bool_,
    complex64,
    complex128,
    e,
    euler_gamma,
    float16,
    float32,
    float64,
    inf,
    int8,
    int16,
    int32,
    int64,
    nan,
    newaxis,
    pi,
    uint8,
    uint16,
    uint32,
    uint64,
)  # fmt: skip

__all__ = [
    "bool", "bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "bfloat16", "float16", "float32", "float64", "complex64", "complex128",
    "e", "euler_gamma", "inf", "nan", "newaxis", "pi",
]  # fmt: skip

bfloat16 = jnp.dtype(jnp.bfloat16).type
