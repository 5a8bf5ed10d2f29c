"""With parameters as arguments, a point is right or NaN."""

import numpy as np
import pytest

import derive

U = np.array([0.3, 0.8])


def drawing(d):
    source, names = d.code("numpy"), {}
    exec(source, names)
    assert "other values give NaN" in " ".join(source.split())
    return names["transform"]


def right_or_nan(point, expected):
    return np.isnan(point).all() or point == pytest.approx(expected, rel=1e-10)


def test_ordered_exponentials_at_every_scale():
    d = derive.from_joint_pdf("exp(-k^2*y)", {"x": (0, "oo"), "y": ("x", "oo")}, assume="k > 0")
    draw, gaps = drawing(d), -np.log1p(-U)
    assert np.ravel(draw(*U, 2.0)) == pytest.approx(gaps.cumsum() / 4, rel=1e-12)
    for k in 10.0 ** np.arange(-150, 151, 10):
        assert right_or_nan(np.ravel(draw(*U, k)), gaps.cumsum() / k / k)


def test_a_cap_that_bites_only_in_a_corner():
    d = derive.from_joint_pdf("1", dict.fromkeys("xy", (0, 1)), assume="x + y < c, c > 1")
    draw = drawing(d)
    assert not np.isnan([draw(*U, c) for c in (1.5, 3.0)]).all()
    for c in (1.5, 1.9, 1.999, 1.99999, 3.0):
        x = U[0] * (1 - max(2 - c, 0) ** 2 / 2)  # left of the corner that is cut off
        assert right_or_nan(np.ravel(draw(*U, c)), [x, U[1]])


def test_an_earlier_variable_may_be_rounded_onto_its_edge():
    names = {}
    exec(derive.from_joint_pdf("x*y", {"x": (0, 1), "y": (0, "x")}).code("numpy"), names)
    assert np.ravel(names["transform"](1.0, 0.25)) == pytest.approx([1, 0.5], rel=1e-12)
