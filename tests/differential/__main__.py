import sys
import traceback
import warnings
from collections import Counter

from differential.judge import outcomes

warnings.simplefilter("error", RuntimeWarning)
first, count, sets = map(int, sys.argv[1:])
grades, pairs, wrong = Counter(), set(), set()
for seed in range(first, first + count):
    try:
        for (made, given), interface, grade, detail in outcomes(seed, sets):
            grades[interface, grade] += 1
            pairs.add(pair := (seed, *sorted(given.items())))
            if grade == "wrong":
                wrong.add(pair)
            if grade == "wrong" or (grade, interface) == ("refused", "sampler"):
                print(grade, seed, interface, made.text, made.support, given, detail, flush=True)
    except Exception:
        grades["any", "crashed"] += 1
        print("crashed", seed, traceback.format_exc(), flush=True)
print(*(f"{interface} {grade}: {n}" for (interface, grade), n in sorted(grades.items())), sep="\n")
print(f"{len(pairs)} pairs of formula and values, {len(wrong)} with a wrong answer")
sys.exit(bool(wrong or grades["any", "crashed"]))
