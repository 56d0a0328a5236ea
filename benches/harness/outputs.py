"""Reads and compares what programs print."""

import math
from itertools import zip_longest

from .process import Failure

# The largest relative error of a whole array, in the 2-norm. It allows for fused and reordered operations.
TOLERANCES = {"f64": 1e-11, "f32": 1e-4, "i32": 0.0}


class Wrong(Failure):
    status = "wrong"


def labelled_numbers(stderr: str) -> dict[str, list[float]]:
    """The values of all `label number` lines, in order."""
    found: dict[str, list[float]] = {}
    for line in stderr.splitlines():
        label, _, text = line.partition(" ")
        if math.isfinite(value := _number(text)):
            found.setdefault(label, []).append(value)
    return found


def compare(got: str, wanted: str, *, exact_results: bool, tolerance: float = 0) -> None:
    """The `result` lines of bench.h are held to TOLERANCES or to the bit, and other numbers to `tolerance`."""
    for got_line, wanted_line in zip_longest(got.splitlines(), wanted.splitlines(), fillvalue="(nothing)"):
        got_words, wanted_words = got_line.split(), wanted_line.split()
        if len(got_words) != len(wanted_words):
            agree = False
        elif _is_result(wanted_words):
            agree = _results_agree(got_words, wanted_words) and (not exact_results or got_words == wanted_words)
        else:
            agree = all(_words_agree(*pair, tolerance) for pair in zip(got_words, wanted_words, strict=True))
        if not agree:
            raise Wrong(f"printed '{got_line[:200]}', expected '{wanted_line[:200]}'")


def _is_result(words: list[str]) -> bool:
    return len(words) > 4 and words[0] == "result" and words[2] in TOLERANCES


def _results_agree(got: list[str], wanted: list[str]) -> bool:
    """The words are `result`, name, type, hash, norm and signed sums. A NaN never agrees."""
    allowed = TOLERANCES[wanted[2]] * _number(wanted[4])
    errors = (abs(_number(one) - _number(other)) for one, other in zip(got[4:], wanted[4:], strict=True))
    return got[:3] == wanted[:3] and all(error <= allowed for error in errors)


def _words_agree(got: str, wanted: str, tolerance: float) -> bool:
    return got == wanted or (tolerance > 0 and math.isclose(_number(got), _number(wanted), rel_tol=tolerance))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
