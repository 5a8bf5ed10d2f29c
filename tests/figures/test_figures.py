"""The figures show the right numbers, on axes where they can be seen."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import derive
from derive import figures


def drawn(sampler, kind=None):
    ax = Figure().add_subplot()
    assert sampler.plot(kind, ax=ax) is ax
    return ax


@pytest.fixture(scope="module")
def exponential():
    return derive.from_pdf("exp(-x)", (0, "oo")).sampler()


@pytest.mark.parametrize(
    ("formula", "support", "law", "scale"),
    [
        ("exp(-x)", (0, "oo"), stats.expon(), "linear"),
        ("1/sqrt(x*(1 - x))", (0, 1), stats.arcsine(), "linear"),
        ("exp(-(x - 1e6)^2/2)", None, stats.norm(1e6), "linear"),
        ("1/(1 + x^2)", None, stats.cauchy(), "asinh"),
        ("x^(-3/2)", (1, "oo"), stats.pareto(0.5), "log"),
        ("x^(-0.9)", (0, 1), stats.powerlaw(0.1), "log"),
    ],
)
def test_the_histogram_spreads_the_mass_over_its_bins(formula, support, law, scale):
    ax = drawn(derive.from_pdf(formula, support).sampler())
    heights, edges, _ = ax.patches[0].get_data()
    mass = np.diff(law.cdf(edges))
    assert ax.get_xscale() == scale
    assert mass.sum() > 0.99
    assert mass.max() < 0.25
    np.testing.assert_allclose(heights * np.diff(edges), mass, atol=0.005)
    x, density = ax.lines[0].get_data()
    np.testing.assert_allclose(density[1:-1], law.pdf(x[1:-1]), rtol=1e-6)
    assert heights.max() <= ax.get_ylim()[1] <= 10 * heights.max()


@pytest.mark.parametrize(
    ("formula", "support"),
    [("(1 - x)^(-0.9)", (0, 1)), ("x^(-1.001)", (1, "oo")), ("exp(-1e20*x)", (0, "oo"))],
)
def test_extreme_densities_draw_every_figure(formula, support):
    figure = figures.figure(derive.from_pdf(formula, support).sampler(), "all")
    figure.savefig(io.BytesIO(), dpi=30)
    assert all(np.isfinite(ax.axis()).all() for ax in figure.axes)


def test_the_bands_of_u_end_at_the_deciles(exponential):
    bands = [
        p.get_xy() for p in drawn(exponential, "inversion").patches if hasattr(p, "get_closed")
    ]
    ends = sorted({round(band[:, 0].max(), 9) for band in bands})
    assert ends[:9] == pytest.approx(stats.expon.ppf(np.arange(1, 10) / 10))


def test_the_quantile_plot_lies_on_the_diagonal(exponential):
    exact, seen = drawn(exponential, "qq").lines[0].get_data()
    np.testing.assert_allclose(stats.expon.cdf(seen), stats.expon.cdf(exact), atol=0.01)


def test_the_error_plot_shows_a_wrong_tail(exponential, monkeypatch):
    right = exponential.isf
    monkeypatch.setattr(exponential, "isf", lambda q: right(q) * (1 + 1e-8))
    lower, upper = (line.get_ydata().max() for line in drawn(exponential, "error").lines[:2])
    assert lower < 1e-12
    assert 1e-9 < upper < 1e-7


def test_box_muller_is_offered_for_the_normal_alone(exponential):
    x, y = drawn(derive.from_pdf("exp(-x^2)").sampler(), "box-muller").lines[0].get_data()
    assert stats.kstest(x**2 + y**2, stats.expon(scale=2).cdf).pvalue > 1e-4
    with pytest.raises(derive.Error, match="histogram, inversion"):
        exponential.plot("box-muller")


def test_a_loaded_die_cuts_the_unit_interval():
    die = derive.from_pmf({1: 5, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1}).sampler()
    ax = drawn(die, "intervals")
    assert [bar.get_x() for bar in ax.containers[0]] == pytest.approx([0, 0.5, 0.6, 0.7, 0.8, 0.9])
    assert [text.get_text() for text in ax.texts][:6] == list("123456")


def test_labels_are_not_read_as_mathematics():
    figure = figures.figure(derive.from_pmf({r"$\bad{$": 1, "_b": 2}).sampler(), "all")
    figure.savefig(io.BytesIO(), dpi=30)
    assert r"$\bad{$" in [label.get_text() for label in figure.axes[0].get_xticklabels()]


@pytest.mark.parametrize("mean", [4, 10**6])
def test_a_mass_function_is_drawn_with_its_probabilities(mean):
    poisson = derive.from_pmf("m^k/k!", (0, "oo"), variable="k").sampler(m=mean)
    k, probability = drawn(poisson).lines[0].get_data()
    np.testing.assert_allclose(probability, stats.poisson(mean).pmf(np.round(k)), rtol=0.02)


def test_a_heavy_tail_does_not_hide_the_first_outcome():
    ax = drawn(derive.from_pmf("1/k^2", (1, "oo")).sampler())
    assert ax.get_xscale() == "log"
    assert ax.lines[0].get_xydata()[0] == pytest.approx([1, 6 / np.pi**2])


def test_a_joint_density_is_drawn_on_its_contours():
    ax = drawn(
        derive.from_joint_pdf("exp(-(x^2 + y^2)/2)", dict.fromkeys("xy", ("-oo", "oo"))).sampler()
    )
    outermost = ax.collections[0].get_paths()[0].vertices
    assert np.hypot(*outermost.T) == pytest.approx(stats.rayleigh.ppf(0.95), rel=0.05)


def test_an_array_of_values_is_refused():
    with pytest.raises(derive.Error, match="one value"):
        derive.from_pdf("exp(-a*x)", (0, "oo")).sampler(a=[1, 2]).plot()
