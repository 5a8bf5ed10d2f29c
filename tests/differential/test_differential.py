import pytest

from differential.judge import outcomes

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize("seed", range(8))
def test_no_answer_is_wrong(seed):
    found = list(outcomes(seed))
    assert [outcome for outcome in found if outcome[2] == "wrong"] == []
    assert any(outcome[1:3] == ("sampler", "right") for outcome in found)
