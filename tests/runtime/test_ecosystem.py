import numpy as np
import pytest
from laws import Gamma, Normal, Pareto
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from derive import Sampler

GAMMA = Sampler(Gamma(2.5), tolerance=1e-12)


def test_frozen_distribution_works_with_scipy():
    frozen, expected = GAMMA.to_scipy(), stats.gamma(2.5)
    assert_allclose(frozen.stats("mvsk"), expected.stats("mvsk"), rtol=1e-10)
    assert_allclose(frozen.moment(5), expected.moment(5), rtol=1e-10)
    assert_allclose(frozen.interval(0.9), expected.interval(0.9), rtol=1e-12)
    draws = frozen.rvs(2000, random_state=0)
    assert stats.kstest(draws, frozen.cdf).pvalue > 1e-3
    assert stats.probplot(draws, dist=frozen)[1][2] > 0.99


def test_moments_far_from_zero_and_of_heavy_tails():
    assert_allclose(Sampler(Normal(1e6), tolerance=1e-12).to_scipy().stats(), (1e6, 1), rtol=1e-8)
    assert_allclose(Sampler(Pareto(1.01), tolerance=1e-12).to_scipy().stats(), (101, np.inf))
    assert Sampler(Pareto(1), tolerance=1e-12).to_scipy().mean() == np.inf


def test_quasi_random_points():
    points = stats.qmc.Sobol(2, rng=0).random_base2(12)
    assert_allclose(GAMMA.ppf(points), stats.gamma(2.5).ppf(points), rtol=1e-12)


def test_dask_draws_are_the_same_on_any_scheduler():
    distributed = pytest.importorskip("distributed")
    lazy = GAMMA.to_dask(50_000, chunks=12_000, rng=0)
    alone = lazy.compute(scheduler="synchronous")
    assert lazy.chunks == ((12_000,) * 4 + (2000,),) and np.unique(alone).size == alone.size
    assert stats.kstest(alone, stats.gamma(2.5).cdf).pvalue > 1e-3
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its health check's port
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster),
    ):
        assert_array_equal(GAMMA.to_dask(50_000, chunks=12_000, rng=0).compute(), alone)


def test_dask_chunks_hold_all_the_parameter_values():
    pytest.importorskip("dask.array")
    lazy = Sampler(Gamma([1, 100]), tolerance=1e-12).to_dask((4000, 2), chunks=1000, rng=0)
    assert_allclose(lazy.mean(axis=0).compute(), [1, 100], rtol=0.1)


def test_dask_moves_a_generator_on():
    pytest.importorskip("dask.array")
    rng = np.random.Generator(np.random.Philox(0))
    first, second = (GAMMA.to_dask(10, rng=rng).compute() for _ in range(2))
    assert not np.any(first == second)
