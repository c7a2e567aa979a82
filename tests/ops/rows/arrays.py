import numpy as np

import gradtape as gt
from tests.ops.table import Row, call

ALL = "fcib"


def row(function, arguments, kinds=ALL, reference=None, **options):
    return Row(function, reference or getattr(np, function.__name__), arguments, kinds, **options)


def one(**options):
    return lambda d: call(d.array(**options))


def with_axis(d):
    return call(x := d.array(min_dims=1), axis=d.axis(x))


def several(**options):
    return lambda d: call([d.array(shape := d.shape(**options)), d.array(shape)])


def indices(d, length, shape):
    return d.array(shape, -length, length - 1, int)


def dtype(d):
    return d.choice(None, np.float32, np.int8, bool)


def take(d):
    x = d.array(min_dims=1)
    axis, mode = d.axis(x), d.choice("raise", "wrap", "clip")
    return call(x, indices(d, x.shape[axis] + 3 * (mode != "raise"), d.shape()), axis, mode=mode)


def take_along_axis(d):
    x = d.array(min_dims=1)
    shape = list(x.shape)
    shape[axis := d.axis(x)] = 5
    return call(x, indices(d, x.shape[axis], shape), axis)


def join(d):
    x = d.array(min_dims=1)
    shape = list(x.shape)
    shape[axis := d.axis(x)] = d.integer(0, 2)
    return call([x, d.array(shape), x.real], d.choice(axis, None))


def repeat(d):
    x = d.array(min_dims=1)
    axis = d.axis(x)
    return call(x, d.choice(2, d.array((x.shape[axis],), 0, 2, int)), axis)


def pad(*modes, **options):
    def arguments(d):
        x = d.array(min_dims=1, max_dims=2)
        values = {name: d.array(shape) for name, shape in options.items()}
        return call(x, d.array((x.ndim, 2), 0, 5, int), d.choice(*modes), **values)

    return arguments


def with_ties(d):
    return call(d.array(min_dims=1, low=0, high=2))


def updated(method):
    return lambda x, key, values: getattr(gt.asarray(x).at[key], method)(values)


def assigned(x, key, values):
    x = x.copy()
    x[key] = values
    return x


def added(x, key, values):
    x = x.copy()
    np.add.at(x, key, values)
    return x


def key_and_values(d):
    key = np.s_[::-2, [0, 2, 0]]
    return call(x := d.array((4, 3, 2)), key, d.array(x[key].shape[d.integer(0, 2) :]))


CUTS = [1, 3]
CREATION = [
    row(gt.zeros, lambda d: call(list(d.shape()), dtype(d)), "i"),
    row(gt.ones, lambda d: call(d.shape(), dtype(d)), "i"),
    row(gt.full, lambda d: call([2, 3], d.array(d.choice((), (3,))))),
    row(gt.zeros_like, lambda d: call(d.array(), dtype(d)), "ib"),
    row(gt.ones_like, lambda d: call(d.array(), shape=d.choice(None, [2])), "ib"),
    row(gt.full_like, lambda d: call(d.array(), d.array(()))),
    row(gt.array, lambda d: call([d.array(()), d.array(())], ndmin=d.choice(2, 0))),
    row(gt.copy, one()),
    row(gt.arange, lambda d: call(*d.choice([4], [-1], [2, 9, 3], [1, 0, -0.3], [2.5])), "i"),
    row(
        gt.linspace,
        lambda d: call(*d.broadcastable(2), d.choice(4, 1, 0), d.flag(), axis=d.choice(-1, 0)),
        "fci",
    ),
    row(gt.logspace, lambda d: call(*d.broadcastable(2), 3, base=2.0), "fi"),
    row(
        gt.meshgrid,
        lambda d: call(
            d.array((2,)),
            d.array((3,)),
            d.array((4,)),
            indexing=d.choice("xy", "ij"),
            sparse=d.flag(),
        ),
    ),
    row(gt.eye, lambda d: call(3, d.choice(4, None), d.integer(-4, 4), d.choice(float, int)), "i"),
    row(gt.tri, lambda d: call(3, d.choice(4, None), d.integer(-4, 4)), "i"),
    row(gt.indices, lambda d: call(d.shape()), "i"),
    row(gt.diag_indices, lambda d: call(3, d.integer(1, 3)), "i"),
    row(gt.tril_indices, lambda d: call(3, d.integer(-1, 1), 4), "i"),
    row(gt.triu_indices, lambda d: call(3, d.integer(-1, 1)), "i"),
    row(gt.ix_, lambda d: call(d.array((3,)), d.array((2,))), "ib"),
    row(gt.unravel_index, lambda d: call(d.array(low=0, high=23), [2, 3, 4]), "i"),
]
DESCRIPTIONS = [
    row(gt.shape, one(), "i"),
    row(gt.ndim, one(), "i"),
    row(gt.size, with_axis, "i"),
    row(gt.broadcast_shapes, lambda d: call(*[x.shape for x in d.broadcastable(3)]), "i"),
    row(gt.result_type, lambda d: call(d.array(), np.uint8), "ib", canonical=lambda t: t.num),
    row(gt.can_cast, lambda d: call(d.dtype, np.int32), "ib"),
    row(gt.finfo, lambda d: call(d.dtype), "fc", canonical=lambda info: info.bits),
    row(gt.iinfo, lambda d: call(d.dtype), "i", canonical=lambda info: info.max),
    row(gt.isdtype, lambda d: call(d.dtype, ("bool", "real floating"))),
]
AXES = [
    row(gt.reshape, lambda d: call(d.array((2, 3, 2)), [-1, 4], order=d.choice("F", "C"))),
    row(gt.ravel, one()),
    row(gt.expand_dims, lambda d: call(d.array(), d.choice([0, -1], 0, -1))),
    row(gt.squeeze, lambda d: call(d.array((1, 3, 1)), d.choice(None, -1, (0, 2)))),
    row(gt.atleast_1d, one()),
    row(gt.atleast_2d, lambda d: call(d.array(max_dims=1), d.array())),
    row(gt.atleast_3d, lambda d: call(d.array(max_dims=1), d.array())),
    row(gt.transpose, lambda d: call(d.array((2, 3, 4)), d.choice([1, -1, 0], None))),
    row(gt.matrix_transpose, one(min_dims=2)),
    row(gt.moveaxis, lambda d: call(d.array((2, 3, 4)), *d.choice(([0, 1], [-1, 0]), (2, 0)))),
    row(gt.rollaxis, lambda d: call(x := d.array((2, 3, 4)), d.axis(x), d.choice(3, 0, -1, 1))),
    row(gt.swapaxes, lambda d: call(x := d.array((2, 3, 4)), 0, d.choice(-1, 0, d.axis(x)))),
    row(gt.broadcast_to, lambda d: call(d.array((3, 1)), [2, 3, 4])),
    row(gt.broadcast_arrays, lambda d: call(*d.broadcastable(3))),
]
JOINS = [
    row(gt.concatenate, join),
    row(gt.stack, lambda d: call([d.array(s := d.shape()), d.array(s)], d.choice(-1, 0))),
    row(gt.unstack, with_axis),
    row(gt.hstack, several()),
    row(gt.vstack, several()),
    row(gt.dstack, several()),
    row(gt.column_stack, several()),
    row(
        gt.block, lambda d: call([[d.array((2, 2)), d.array((2, 1))], [d.array((2,)), d.array(())]])
    ),
    row(gt.append, lambda d: call(d.array(), d.array())),
    row(gt.split, lambda d: call(d.array((2, 4)), d.choice(CUTS, 2, [3, 1, 9]), -1)),
    row(gt.array_split, lambda d: call(x := d.array(min_dims=1), d.choice(3, CUTS), d.axis(x))),
    row(gt.hsplit, lambda d: call(d.array(min_dims=1), CUTS)),
    row(gt.vsplit, lambda d: call(d.array(min_dims=2), CUTS)),
    row(gt.dsplit, lambda d: call(d.array(min_dims=3), CUTS)),
    row(gt.delete, lambda d: call(d.array((2, 4)), d.choice([0, -1], 1, np.s_[::2]), 1)),
    row(
        gt.insert,
        lambda d: call(d.array((2, 4)), d.choice([4, 1], 1, [1], np.s_[::2]), d.array((2,)), 1),
    ),
]
REARRANGEMENTS = [
    row(gt.flip, lambda d: call(x := d.array(), d.axes(x))),
    row(gt.fliplr, one(min_dims=2)),
    row(gt.flipud, one(min_dims=1)),
    row(gt.rot90, lambda d: call(d.array(min_dims=2), d.choice(1, 2, -1, 4), [-1, 0])),
    row(
        gt.roll,
        lambda d: call(d.array(min_dims=2), *d.choice(([1, -6], [0, -1]), (2,), (1, (0, 1)))),
    ),
    row(gt.repeat, repeat),
    row(gt.tile, lambda d: call(d.array(), d.choice([2, 3], 2, (2, 1, 1, 2)))),
    row(gt.pad, pad("constant")),
    row(gt.pad, pad("constant", constant_values=(2,)), name="pad_constants"),
    row(gt.pad, pad("reflect", "symmetric", "wrap", "edge"), name="pad_copies"),
    row(gt.pad, pad("mean", "maximum", "minimum", "median"), "fi", name="pad_statistics"),
    row(gt.pad, pad("linear_ramp", end_values=(2,)), "f", name="pad_ramp"),
    row(gt.tril, lambda d: call(d.array(min_dims=1), d.integer(-2, 2))),
    row(gt.triu, lambda d: call(d.array(min_dims=1), d.integer(-2, 2))),
    row(gt.diagonal, lambda d: call(d.array(min_dims=2), d.choice(1, 0, -2, 5), -1, 0)),
    row(gt.diag, lambda d: call(d.array(min_dims=1, max_dims=2), d.integer(-2, 2))),
    row(gt.diagflat, lambda d: call(d.array(max_dims=2), d.choice(-1, 0, 2))),
]
SELECTIONS = [
    Row(
        lambda x: gt.asarray(x)[1:, ::-2][[0, 2, 0], 1],
        lambda x: x[[1, 3, 1], 0],
        lambda d: call(d.array((4, 3))),
        ALL,
        "getitem",
    ),
    Row(updated("set"), assigned, key_and_values, ALL, "at_set"),
    Row(updated("add"), added, key_and_values, ALL, "at_add"),
    row(gt.take, take),
    row(gt.take_along_axis, take_along_axis),
    row(gt.choose, lambda d: call(d.array((2, 3), 0, 1, int), [d.array((3,)), d.array((2, 1))])),
    row(gt.compress, lambda d: call([True, False, True], d.array((2, 4)), d.choice(1, None))),
    row(gt.extract, lambda d: call(d.array(s := d.shape(), dtype=bool), d.array(s))),
    row(
        gt.select,
        lambda d: call(list(d.array((2, 4), dtype=bool)), [d.array((4,)), d.array((3, 1))]),
    ),
    row(
        gt.bincount,
        lambda d: call(d.array((5,), 0, 3, int), d.choice(d.array((5,), dtype=float), None), 2),
        "f",
    ),
]
ORDERS = [
    row(gt.sort, with_axis),
    row(gt.argsort, with_axis, reference=lambda x, axis: np.argsort(x, axis, stable=True)),
    row(gt.lexsort, lambda d: call(d.array((3, 2, 6))), "ib"),
    row(gt.partition, lambda d: call(d.array((2, 5)), [1, -1]), canonical=lambda y: y[:, [1, -1]]),
    row(gt.argpartition, lambda d: call(d.array((2, 5)), 2), "f", canonical=lambda y: y[:, 2]),
    row(
        gt.searchsorted,
        lambda d: call(np.sort(d.array((5,))), d.array(), d.choice("right", "left")),
        "fi",
    ),
    row(gt.isin, lambda d: call(d.array(), d.array(min_side=0), invert=d.flag()), "ib"),
    row(gt.nonzero, with_ties, "ib"),
    row(gt.flatnonzero, with_ties, "ib"),
    row(gt.argwhere, one(), "ib"),
    row(gt.unique, lambda d: call(d.array(min_dims=1), True, d.flag(), True, d.choice(None, 0))),
    row(gt.unique_all, with_ties, "ib"),
    row(gt.unique_counts, with_ties, "ib"),
    row(gt.unique_inverse, with_ties, "ib"),
    row(gt.unique_values, with_ties, "ib", np.unique),
]
ROWS = [*CREATION, *DESCRIPTIONS, *AXES, *JOINS, *REARRANGEMENTS, *SELECTIONS, *ORDERS]
