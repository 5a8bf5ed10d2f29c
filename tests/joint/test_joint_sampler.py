import pickle

import numpy as np
import pytest
from scipy.stats import qmc

import derive

LINE, HALF, UNIT = ("-oo", "oo"), (0, "oo"), (0, 1)
PLANE, SQUARE = dict.fromkeys("xy", LINE), dict.fromkeys("xy", UNIT)


@pytest.fixture(scope="module", params=["auto", "numeric"])
def ordered(request):
    support = {"x": HALF, "y": ("x", "oo")}
    return derive.from_joint_pdf("c*exp(-k*y)", support, assume="k > 0", method=request.param)


@pytest.fixture(scope="module")
def sampler(ordered):
    return ordered.sampler(k=2)


def test_shapes_and_seeds(sampler):
    shapes = [sampler.sample(size, 0).shape for size in (None, 0, 3, (4, 5))]
    assert shapes == [(2,), (0, 2), (3, 2), (4, 5, 2)]
    long = sampler.sample(70_000, 7)
    assert np.array_equal(long, sampler.sample(70_000, 7))
    assert np.array_equal(long, sampler.transform(np.random.default_rng(7).random((70_000, 2))))
    assert long[:10] == pytest.approx(sampler.sample(10, 7), rel=1e-11)
    assert np.array_equal(pickle.loads(pickle.dumps(sampler)).sample(9, 1), sampler.sample(9, 1))


def test_the_whole_cube_maps_into_the_support(sampler):
    x, y = sampler.transform([[0, 0], [0, 1], [1, 0], [1, 1]]).T
    assert ((x >= 0) & (x <= y) & (y < np.inf)).all()
    assert np.isnan(sampler.transform([[0.5, 1.5], [np.nan, 0.5]])).all()
    points = sampler.transform(qmc.Sobol(2, scramble=False).random(4096))
    assert points.mean(axis=0) == pytest.approx([0.5, 1], abs=2e-3)
    with pytest.raises(derive.Error, match="one column for each of x, y"):
        sampler.transform([0.1, 0.2, 0.3])


def test_the_density(sampler):
    points = [[0.5, 1], [1, 0.5], [1, np.inf], [np.nan, 1]]
    assert sampler.pdf(points) == pytest.approx([4 * np.exp(-2), 0, 0, np.nan], nan_ok=True)
    assert sampler.logpdf([1, 1000]) == pytest.approx(np.log(4) - 2000, rel=1e-13)


def test_arrays_of_values_broadcast(ordered):
    k = np.array([1, 2, 1.0])
    s = ordered.sampler(k=k, c=[[1], [5]])
    assert s.sample(rng=0).shape == (2, 3, 2)
    assert s.transform([0.5, 0.5])[1] == pytest.approx(np.log([2, 4]) / k[:, None], rel=1e-11)
    assert s.pdf([0.5, 1])[0] == pytest.approx(k**2 * np.exp(-k), rel=1e-11)
    assert s.verify(300)


def test_verification_sees_a_wrong_map(sampler, monkeypatch):
    assert sampler.verify(500)
    right = sampler.transform
    monkeypatch.setattr(sampler, "transform", lambda u: right(u**1.001))
    assert not sampler.verify(500)


def test_dask(sampler):
    pytest.importorskip("dask.array")
    draws = sampler.to_dask(20_000, chunks=5000, rng=0).compute()
    assert draws.mean(axis=0) == pytest.approx([0.5, 1], abs=0.03)


@pytest.mark.parametrize(
    ("pdf", "support", "cause"),
    [
        ("x + y - 0.01", SQUARE, "negative"),
        ("(x - 0.31)^2 + (y - 0.4)^2 - 1e-7", SQUARE, "negative"),
        ("x*y", dict.fromkeys("xy", (-1, 1)), "negative"),
        ("-x*y", SQUARE, "negative"),
        ("sqrt(x - y)", SQUARE, "complex"),
        ("1/(1 + x^2 + y^2)", PLANE, "diverges"),
        ("exp(-(x - y)^2)", PLANE, "diverges"),
        ("exp(-x^2)", PLANE, "diverges"),
        ("exp(-x^4 - y^4 + x*y) + 1e-20/(1 + x^2 + y^2)", PLANE, "diverges"),
        ("0", SQUARE, "zero"),
        ("Piecewise((1, x + y > 5), (0, True))", SQUARE, "zero"),
        ("1", {"x": (0, 2), "y": ("x", 1)}, "empty-support"),
        ("1", {"x": (1, 0), "y": UNIT}, "empty-support"),
        ("1", {"x": (-2, 2), "y": (0, "sqrt(1 - x^2)")}, "empty-support"),
        ("1", {"x": (0, "y"), "y": (0, "x")}, "parameter"),
        ("1", dict.fromkeys("wxyz", UNIT), "limit"),
        ("1", {"x": UNIT}, "unsupported"),
        ("1", (0, 1), "syntax"),
        ("1", {"x": UNIT, "y": "01"}, "syntax"),
    ],
)
def test_refusals(pdf, support, cause):
    with pytest.raises(derive.Error) as refusal:
        derive.from_joint_pdf(pdf, support, timeout=1)
    assert refusal.value.cause == cause


def test_values_that_give_no_density_are_refused():
    d = derive.from_joint_pdf("c*(1 + x + y)^(-a)", dict.fromkeys("xy", HALF))
    assert d.sampler(a=3).pdf([0, 0]) == pytest.approx(2)
    for values, words in (
        ({"a": 1.5}, "diverges"),
        ({"a": [3, 2]}, "diverges"),
        ({"a": 3, "c": -1}, "c > 0"),
    ):
        with pytest.raises(derive.Error, match=words):
            d.sampler(values)


def test_one_audit_serves_many_values_where_no_edge_moves():
    support = {"x": (0, "pi/2"), "y": HALF}
    d = derive.from_joint_pdf("exp(-y*(1 + a*tan(x)^2))/cos(x)^2", support, assume="a > 0")
    a = np.linspace(0.5, 2, 300)
    assert d.sampler(a=a).pdf([0, 0]) == pytest.approx(2 * np.sqrt(a) / np.pi, rel=1e-11)
