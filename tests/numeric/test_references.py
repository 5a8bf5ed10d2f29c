"""Numeric inversion, forced on every reference case."""

import numpy as np
import pytest
from inverting import invert
from references import cases, points

import derive

VALID = cases("named") | cases("hard")
INVALID = {
    name: case
    for name, case in cases("invalid").items()
    if case["cause"] not in ("syntax", "unknown-function")
}


def law_of(case):
    return invert(case["pdf"], case["support"], **case["values"])


@pytest.mark.parametrize("name", VALID)
def test_quantiles_and_tails_agree_with_the_references(name):
    law = law_of(VALID[name])
    for side, p, x, scale in points(VALID[name]):
        assert abs(getattr(law, side)(np.array(p)) - x) <= 2e-13 * scale, (side, p)
        around = np.clip(x + np.array([-1e-12, 1e-12]) * scale, law.lower, law.upper)
        least, most = np.sort((law.cdf if side == "ppf" else law.sf)(around))
        assert least <= p * (1 + 1e-12) and most >= p * (1 - 1e-12), (side, p)


@pytest.mark.parametrize("name", INVALID)
def test_what_is_no_density_is_refused_with_its_cause(name):
    with pytest.raises(derive.Error) as caught:
        law_of(INVALID[name])
    assert caught.value.cause == INVALID[name]["cause"]
