"""Reference cases. Their quantiles were computed at high precision, apart from this package.

`ppf` and `isf` map a probability to [quantile, scale], where scale is the larger of |x| and
p/f(x): an error divided by it is relative in x or in tail probability, whichever is kinder.
The cases are model-written and model-labelled.
"""

import json
from pathlib import Path


def cases(suite):
    lines = (Path(__file__).parent / "cases" / f"{suite}.jsonl").read_text("utf-8").splitlines()
    return {case["id"]: case for case in map(json.loads, lines)}


def points(case):
    """Yield (side, probability, true quantile, scale)."""
    for side in ("ppf", "isf"):
        for p, (x, scale) in case[side].items():
            yield side, float(p), float(x), scale
