"""Gradients of the ops that move elements: each moves the gradient back."""

from __future__ import annotations

import numpy as np

from gradtape import ops
from gradtape.gradients import masks
from gradtape.gradients.define import factory, formulas
from gradtape.ops.arrays.manipulation import split_sizes
from gradtape.tape import ForwardOperation
from gradtape.tape.operation import GradientFunction

formulas("Reshape", lambda g, x, out, shape: ops.reshape(g, x.shape))
formulas("Transpose", lambda g, x, out, perm: ops.transpose(g, np.argsort(perm).tolist()))
formulas("BroadcastTo", lambda g, x, out, shape: g)


@factory("ConcatV2")
def _concatenate(operation: ForwardOperation) -> GradientFunction:
    axis = operation.attrs["axis"]
    return lambda g: split_sizes(g, tuple([x.shape[axis] for x in operation.inputs]), axis)


@factory("SplitV")
def _split(operation: ForwardOperation) -> GradientFunction:
    return lambda *upstream: [ops.concatenate(upstream, operation.attrs["axis"])]


@factory("Pack")
def _stack(operation: ForwardOperation) -> GradientFunction:
    return lambda g: ops.unstack(g, axis=operation.attrs["axis"])


@factory("Unpack")
def _unstack(operation: ForwardOperation) -> GradientFunction:
    return lambda *upstream: [ops.stack(upstream, operation.attrs["axis"])]


masks.moves("Reshape", "Transpose", "BroadcastTo", "SplitV", "Unpack")
masks.moves("ConcatV2", "Pack", data=slice(None))
