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
]
