"""gradtape as a namespace of the Python array API standard, held against array-api-strict."""

import inspect

import array_api_strict as strict
import numpy as np
import pytest

import gradtape as gt

NOT_IN_THE_STANDARD = {
    "ArrayAPIStrictFlags", "Device", "__version__", "get_array_api_strict_flags",
    "reset_array_api_strict_flags", "set_array_api_strict_flags",
}  # fmt: skip


@pytest.mark.parametrize(
    ("ours", "theirs"), [(gt, strict), (gt.linalg, strict.linalg), (gt.fft, strict.fft)]
)
def test_the_namespace_has_every_name_and_keyword(ours, theirs):
    names = sorted(set(theirs.__all__) - NOT_IN_THE_STANDARD)
    assert [name for name in names if not hasattr(ours, name)] == []
    missing = [
        (name, keyword)
        for name in names
        if inspect.isfunction(getattr(theirs, name))
        for keyword, parameter in inspect.signature(getattr(theirs, name)).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        and keyword not in inspect.signature(getattr(ours, name)).parameters
    ]
    assert missing == []


def test_code_written_for_the_standard_is_differentiated():
    def standardized(x):
        xp = x.__array_namespace__()
        centred = x - xp.mean(x, axis=0, keepdims=True)
        return xp.sum(centred[:, xp.newaxis] ** 2) * xp.pi

    x = np.array([1.0, 2.0, 6.0])
    assert standardized(gt.asarray(x)).item() == pytest.approx(
        float(standardized(strict.asarray(x)))
    )
    np.testing.assert_allclose(gt.grad(standardized)(x), 2 * np.pi * (x - 3))


def test_an_unknown_revision_is_refused():
    assert gt.ones(1).__array_namespace__(api_version=gt.__array_api_version__) is gt
    with pytest.raises(ValueError, match="api_version is '1999'"):
        gt.ones(1).__array_namespace__(api_version="1999")


def test_the_namespace_describes_itself():
    info = gt.__array_namespace_info__()
    assert info.capabilities().keys() == strict.__array_namespace_info__().capabilities().keys()
    assert info.default_dtypes()["real floating"] == gt.asarray(1.0).dtype == gt.float64
    assert info.dtypes(kind="complex floating") == {
        "complex64": gt.complex64,
        "complex128": gt.complex128,
    }
    assert [gt.ones(1, device=device).item() for device in info.devices()] == [1]


def test_questions_about_dtypes_follow_our_promotion():
    x = gt.ones(1, gt.float32)
    assert gt.result_type(x, gt.int64, 1.0) == (x * gt.arange(1)).dtype == gt.float32
    assert gt.finfo(x).eps == 2.0**-23 and gt.finfo(gt.bfloat16).eps == 2.0**-7
    assert gt.isdtype(gt.bfloat16, "real floating") and not gt.can_cast(x, gt.float16)
