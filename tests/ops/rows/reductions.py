import numpy as np

import gradtape as gt
from tests.ops.table import Row, call


def over_axes(d):
    return call(x := d.array(), d.axes(x), keepdims=d.flag())


def over_one_axis(d):
    return call(x := d.array(min_dims=1), d.choice(d.axis(x), None), keepdims=d.flag())


def running(d):
    return call(x := d.array(min_dims=1), d.choice(d.axis(x), None))


def cumulative(d):
    return call(x := d.array(min_dims=1), axis=d.axis(x), include_initial=not d.flag())


def spread(d):
    x = d.array(min_dims=1, min_side=3)
    return call(x, d.choice(d.axis(x), None, (0,)), ddof=d.choice(1, 0), keepdims=d.flag())


def average(d):
    x = d.array(min_dims=2)
    axis = d.choice((-1, 0), 1)
    shape = d.choice(np.take(x.shape, np.atleast_1d(axis)).tolist(), x.shape)
    return call(x, axis, d.choice(d.array(shape, 1, 2), None), not d.flag(), keepdims=d.flag())


def diff(d):
    x = d.array(min_dims=1)
    return call(x, d.choice(2, 1), d.axis(x), **d.choice({"prepend": d.array(())}, {"append": x}))


def increasing(d, count):
    return np.cumsum(d.array((count,), 0.5, 1.5, float))


def gradient(d):
    f = d.array(min_dims=1, max_dims=2, min_side=3, max_side=5)
    spacings = [d.choice(increasing(d, n), d.array((), 1, 2, float)) for n in f.shape]
    return call(f, *d.choice(spacings, ()), edge_order=d.choice(2, 1))


def trapezoid(d):
    y = d.array(min_dims=1)
    axis = d.axis(y)
    where = {"x": d.array(d.choice((y.shape[axis],), y.shape))}, {"dx": d.array(())}, {}
    return call(y, axis=axis, **d.choice(*where))


def interp(d):
    x = d.array((3, 4), -1, 5, float)
    options = {"left": d.array(()), "right": d.array(())}, {"period": np.array(3.0)}, {}
    return call(x, increasing(d, 4), d.array((4,)), **d.choice(*options))


def numpy_interp(*arrays, **options):
    return np.interp(*arrays, **{name: value.item() for name, value in options.items()})


ROWS = [
    Row(gt.sum, np.sum, over_axes, "fcib"),
    Row(gt.prod, np.prod, over_axes, "fcib"),
    Row(gt.mean, np.mean, over_axes, "fcib"),
    Row(gt.max, np.max, over_axes, "fib"),
    Row(gt.min, np.min, over_axes, "fib"),
    Row(gt.argmax, np.argmax, over_one_axis, "fib"),
    Row(gt.argmin, np.argmin, over_one_axis, "fib"),
    Row(gt.any, np.any, over_axes, "bi"),
    Row(gt.all, np.all, over_axes, "bi"),
    Row(gt.trace, np.trace, lambda d: call(d.array(min_dims=2), d.integer(-2, 2), -1, 0), "fci"),
    Row(gt.cumsum, np.cumsum, running, "fcib"),
    Row(gt.cumprod, np.cumprod, running, "fcib"),
    Row(gt.cumulative_sum, np.cumulative_sum, cumulative, "fi"),
    Row(gt.cumulative_prod, np.cumulative_prod, cumulative, "fi"),
    Row(gt.var, np.var, spread, "fci"),
    Row(gt.std, np.std, spread, "fci"),
    Row(gt.ptp, np.ptp, over_axes, "fi"),
    Row(gt.average, np.average, average, "fci"),
    Row(gt.median, np.median, over_one_axis, "fi"),
    Row(gt.count_nonzero, np.count_nonzero, over_axes, "ib"),
    Row(gt.diff, np.diff, diff, "fcib"),
    Row(gt.gradient, np.gradient, gradient, "fci"),
    Row(gt.trapezoid, np.trapezoid, trapezoid, "fci"),
    Row(gt.interp, numpy_interp, interp, "fc"),
]
