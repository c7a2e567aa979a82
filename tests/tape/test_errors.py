"""An error comes at its line, names the op, the value and the remedy, and changes nothing."""

import traceback

import numpy as np
import pytest

import gradtape as gt

cross_entropy = gt.nn.sparse_softmax_cross_entropy

MISTAKES = {
    "broadcast": (lambda w: w + np.ones(4), ValueError, r"Add.*\(2, 3\).*\(4,\).*Reshape"),
    "matmul": (lambda w: w @ w, ValueError, r"MatMul.*\(2, 3\).*Transpose"),
    "reshape": (lambda w: w.reshape(4), ValueError, r"Reshape.*\(2, 3\).*4.*;"),
    "axis": (lambda w: gt.sum(w, axis=2), ValueError, r"(?i)Sum.*axis 2.*;"),
    "dtype": (lambda w: w & w, TypeError, r"And.*float32.*;"),
    "string": (lambda w: w * "2", TypeError, r"Mul.*U1.*;"),
    "overflow": (lambda w: w.astype(np.int8) + 300, OverflowError, r"Add.*300.*int8.*wider"),
    "attr": (lambda w: gt.nn.bias_add(w, w[0], "HWCN"), ValueError, r"BiasAdd.*'HWCN'.*NHWC"),
    "label": (lambda w: cross_entropy(w, [0, 3]), IndexError, r"Entropy.*label 3.*0 to 2"),
    "negative label": (lambda w: cross_entropy(w, [0, -1]), IndexError, r"label -1.*0 to 2"),
    "float label": (lambda w: cross_entropy(w, [0.0, 1.0]), TypeError, r"float64.*astype"),
    "index": (lambda w: w[2], IndexError, r"index 2.*-2 to 1"),
    "indices": (lambda w: w[:, np.array([0, -4])], IndexError, r"index -4.*-3 to 2"),
    "assign shape": (lambda w: w.assign(np.ones(3)), ValueError, r"assign.*'w'.*\(3,\).*reshape"),
    "assign kind": (lambda w: w.assign_add(1j), TypeError, r"assign_add.*'w'.*complex.*astype"),
    "flatten": (lambda w: w.flatten(1), ValueError, r"flatten: got 1.*reshape\(len\(x\), -1\)"),
    "name as trainable": (lambda w: gt.Variable([1.0], "w"), TypeError, r"trainable.*'w'.*name="),
    "item": (lambda w: w.item(), ValueError, r"item.*\[2, ?3\].*numpy"),
}


@pytest.mark.parametrize(("mistake", "kind", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_raises_at_once_and_the_step_can_go_on(mode, mistake, kind, message):
    w = gt.Variable(np.ones((2, 3), np.float32), name="w")
    with gt.GradientTape() as tape:
        doubled = 2 * w
        with pytest.raises(kind, match=message) as caught:
            mistake(w)
        loss = gt.sum(doubled * w)
    assert (w.numpy() == 1).all()
    assert (tape.gradient(loss, w).numpy() == 4).all()

    files = [frame.filename for frame in traceback.extract_tb(caught.tb)]
    below_the_user = [name for name in files if name != __file__]
    assert len(below_the_user) <= 7
    assert not any("/jax/" in name for name in below_the_user)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (lambda y, x: (y, x, np.ones(3)), ValueError, r"output_gradients.*\(3,\).*\(2,\)"),
        (lambda y, x: (y, x, 1.0), ValueError, r"output_gradients.*\(\).*\(2,\)"),
        (lambda y, x: ([y, y], x, [np.ones(2)]), ValueError, "1 output_gradients for 2"),
        (lambda y, x: (y, x, None, "ignore"), ValueError, "'ignore'; use 'raise'"),
        (lambda y, x: (y.numpy(), x), TypeError, "the target.*ndarray"),
        (lambda y, x: (y, x.numpy()), TypeError, "the sources.*ndarray"),
        (lambda y, x: (None, x), TypeError, "cannot be None"),
    ],
)
def test_wrong_arguments_to_gradient(arguments, kind, message):
    x = gt.Variable([1.0, 2.0])
    with gt.GradientTape() as tape:
        y = x * x
    with pytest.raises(kind, match=message):
        tape.gradient(*arguments(y, x))
    assert tape.gradient(y, x, [1.0, 10.0]).tolist() == [2, 40]


def test_an_open_tape_cannot_be_entered():
    with gt.GradientTape() as tape, pytest.raises(RuntimeError, match="already open"):
        tape.__enter__()


def test_an_exception_closes_the_tape():
    w = gt.Variable(1.0)
    with pytest.raises(ZeroDivisionError), gt.GradientTape(), gt.no_grad():
        w * (1 / 0)
    assert float(w * 2) == 2  # which raises while a tape tracks `w`


def test_an_unknown_execution_mode():
    with pytest.raises(ValueError, match="'eager'; use 'auto'"), gt.execution("eager"):
        pass
