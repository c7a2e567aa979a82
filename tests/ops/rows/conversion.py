import numpy as np

import gradtape as gt
from tests.ops.table import Row, call


def one(d):
    return call(d.array())


@gt.custom_gradient
def double(x):
    return 2 * x, lambda g: 2 * g


ROWS = [
    Row(gt.asarray, np.asarray, lambda d: call([d.array(s := d.shape()), d.array(s)]), "fcib"),
    Row(gt.astype, np.astype, lambda d: call(d.array(), np.complex128), "fcib"),
    Row(gt.identity, np.copy, one, "fcib"),
    Row(gt.identity_n, list, lambda d: call([d.array(), d.array()]), "fcib"),
    Row(gt.stop_gradient, np.copy, one, "ib"),
    Row(gt.real, np.real, one),
    Row(gt.imag, np.imag, one),
    Row(gt.conj, np.conj, one),
    Row(double, lambda x: 2 * x, one, name="custom_gradient"),
]
