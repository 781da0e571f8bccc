"""Kernels on strings, sets, permutations, matrices, places, series and graphs, each with a strategy for its items.

Model-labelled. Each valid one has its reason beside it; for each invalid one, the search's sets are checked again.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st

from mercer import strategies


@dataclass(frozen=True, eq=False)
class ItemCase:
    name: str
    kernel: Callable[[Any, Any], Any]
    items: st.SearchStrategy[Any]
    why: str = ""  # it is valid; nothing if it is not

    @property
    def valid(self) -> bool:
        return bool(self.why)


def warp(a: Any, b: Any, cost: Callable[[Any, Any], float]) -> float:
    row = [0.0] + [math.inf] * len(b)
    for p in a:
        last, row = row, [math.inf]
        for j, q in enumerate(b, 1):
            row.append(cost(p, q) + min(last[j], row[-1], last[j - 1]))
    return row[-1]


def edits(a: Any, b: Any) -> int:
    row = list(range(len(b) + 1))
    for i, p in enumerate(a, 1):
        last, row = row, [i]
        for j, q in enumerate(b, 1):
            row.append(min(last[j] + 1, row[-1] + 1, last[j - 1] + (p != q)))
    return row[-1]


def common_subsequence(a: Any, b: Any) -> int:
    row = [0] * (len(b) + 1)
    for p in a:
        last, row = row, [0]
        for j, q in enumerate(b, 1):
            row.append(last[j - 1] + 1 if p == q else max(last[j], row[-1]))
    return row[-1]


def common_substring(a: str, b: str) -> int:
    return max((j - i for i in range(len(a)) for j in range(i + 1, len(a) + 1) if a[i:j] in b), default=0)


def common_prefix(a: str, b: str) -> int:
    return next((at for at, (p, q) in enumerate(zip(a, b, strict=False)) if p != q), min(len(a), len(b)))


def spectrum(a: str, b: str) -> int:
    left, right = (Counter(itertools.pairwise(text)) for text in (a, b))
    return sum(count * right[pair] for pair, count in left.items())


def discordant(a: Any, b: Any) -> int:
    return int((np.less.outer(a, a) & np.greater.outer(b, b)).sum())


def transpositions(a: Any, b: Any) -> int:
    """Cayley's distance."""
    order, count = list(np.argsort(a)[b]), 0
    for at in range(len(order)):
        while (to := order[at]) != at:
            order[at], order[to], count = order[to], to, count + 1
    return count


def matrix_log(A: Any) -> Any:
    values, vectors = np.linalg.eigh(A)
    return vectors * np.log(values) @ vectors.T


def geodesic_squared(A: Any, B: Any) -> float:
    return float((np.log(np.linalg.eigvals(np.linalg.solve(A, B)).real) ** 2).sum())


def stein(A: Any, B: Any) -> float:
    return float(np.linalg.slogdet((A + B) / 2)[1] - (np.linalg.slogdet(A)[1] + np.linalg.slogdet(B)[1]) / 2)


def root_fidelity(A: Any, B: Any) -> float:
    return float(np.sqrt(np.maximum(np.linalg.eigvals(A @ B).real, 0)).sum())


def arc(p: Any, q: Any) -> float:
    """The haversine formula."""
    (a, b), (c, d) = np.radians(p), np.radians(q)
    return 2 * math.asin(
        min(1, math.sin((a - c) / 2) ** 2 + math.cos(a) * math.cos(c) * math.sin((b - d) / 2) ** 2) ** 0.5
    )


def arc_by_cosines(p: Any, q: Any) -> float:
    (a, b), (c, d) = np.radians(p), np.radians(q)
    return math.acos(max(-1, min(1, math.sin(a) * math.sin(c) + math.cos(a) * math.cos(c) * math.cos(b - d))))


def hausdorff(a: Any, b: Any) -> int:
    return int(max(min(abs(p - q) for q in second) for first, second in ((a, b), (b, a)) for p in first))


def degrees(edges: Any) -> Counter[int]:
    return Counter(Counter(itertools.chain.from_iterable(edges)).values())


def best_overlap(a: Any, b: Any) -> int:
    """Edges in common, under the best matching of the vertices."""
    orders = itertools.permutations(range(5))
    return max(sum((min(to[i], to[j]), max(to[i], to[j])) in b for i, j in a) for to in orders)


DNA, WORDS = st.text("ACGT", max_size=10), st.text("abcdefgh", min_size=1, max_size=8)
SETS = st.frozensets(st.integers(0, 11), min_size=1)
SERIES = st.lists(st.floats(-2, 2), min_size=1, max_size=6)
GRAPHS = st.frozensets(st.sampled_from(list(itertools.combinations(range(5), 2))))
ORDERS, BITS, WHOLE = strategies.permutations(6), strategies.bit_vectors(12), strategies.integers(1, 200)
SPD, PLACES = strategies.spd_matrices(2), strategies.latitude_longitude()

INVALID_ON_ITEMS = [
    ItemCase("exp_edits", lambda a, b: math.exp(-edits(a, b)), st.text("ab", max_size=8)),
    ItemCase("exp_edits_dna", lambda a, b: math.exp(-edits(a, b) / 3), DNA),
    ItemCase("edit_similarity", lambda a, b: 1 - Fraction(edits(a, b), max(len(a), len(b))), WORDS),
    ItemCase("common_subsequence", common_subsequence, DNA),
    ItemCase("common_substring", common_substring, WORDS),
    ItemCase("overlap_coefficient", lambda a, b: len(a & b) / min(len(a), len(b)), SETS),
    ItemCase("gauss_jaccard", lambda a, b: math.exp(-4 * (1 - len(a & b) / len(a | b)) ** 2), SETS),
    ItemCase("exp_hausdorff", lambda a, b: math.exp(-hausdorff(a, b) / 2), SETS),
    ItemCase("exp_cayley", lambda a, b: 0.4 ** transpositions(a, b), ORDERS),
    ItemCase("exp_ulam", lambda a, b: 0.5 ** (6 - common_subsequence(list(a), list(b))), ORDERS),
    ItemCase("gauss_kendall", lambda a, b: math.exp(-(discordant(a, b) ** 2) / 4), ORDERS),
    ItemCase("gauss_hamming", lambda a, b: math.exp(-((a != b).sum() ** 2) / 2), BITS),
    ItemCase("tent_hamming", lambda a, b: max(0, 3 - (a != b).sum()), BITS),
    ItemCase("not_coprime", lambda a, b: int(math.gcd(a, b) > 1) + (a == b), WHOLE),
    ItemCase("gauss_geodesic_spd", lambda A, B: math.exp(-geodesic_squared(A, B) / 8), SPD),
    ItemCase("root_fidelity", root_fidelity, SPD),
    ItemCase("gauss_great_circle", lambda p, q: math.exp(-(arc(p, q) ** 2) / 1.5), PLACES),
    ItemCase("matern_great_circle", lambda p, q: (1 + 2 * arc(p, q)) * math.exp(-2 * arc(p, q)), PLACES),
    ItemCase("exp_warping", lambda a, b: math.exp(-2 * warp(a, b, lambda p, q: abs(p - q))), SERIES),
    ItemCase("best_overlap", best_overlap, GRAPHS),
]
VALID_ON_ITEMS = [
    ItemCase("spectrum", spectrum, DNA, "an inner product of counts"),
    ItemCase("common_prefix", common_prefix, WORDS, "counts shared prefixes"),
    ItemCase("letters", lambda a, b: (Counter(a) & Counter(b)).total(), WORDS, "histogram intersection"),
    ItemCase("jaccard", lambda a, b: len(a & b) / len(a | b), SETS, "a min-hash collision probability"),
    ItemCase("exact_dice", lambda a, b: Fraction(2 * len(a & b), len(a) + len(b)), SETS, "linear times Cauchy"),
    ItemCase("subsets", lambda a, b: 2 ** len(a & b), SETS, "counts shared subsets"),
    ItemCase("mallows", lambda a, b: math.exp(-discordant(a, b) / 5), ORDERS, "Gaussian on pairs' orders"),
    ItemCase("kendall", lambda a, b: 1 - 2 * discordant(a, b) / 15, ORDERS, "linear on pairs' orders"),
    ItemCase("footrule", lambda a, b: np.exp(-np.abs(a - b).sum() / np.float32(30), dtype="f"), ORDERS, "ℓ¹, float32"),
    ItemCase("tanimoto", lambda a, b: (a @ b + 1e-6) / (a @ a + b @ b - a @ b + 1e-6), BITS, "a shared light bit"),
    ItemCase("exp_hamming", lambda a, b: math.exp(-(a != b).mean()), BITS, "a product over bits"),
    ItemCase("gcd", math.gcd, WHOLE, "Smith: a sum of totients of common divisors"),
    ItemCase("hilbert", lambda a, b: Fraction(1, a + b), WHOLE, "a Cauchy matrix"),
    ItemCase("log_euclid", lambda A, B: np.exp(-np.linalg.norm(matrix_log(A) - matrix_log(B))), SPD, "Laplace"),
    ItemCase("stein", lambda A, B: math.exp(-stein(A, B) / 2), SPD, "an integral of Gaussians"),
    ItemCase("exp_great_circle", lambda p, q: math.exp(-arc(p, q)), PLACES, "the arc has negative type"),
    ItemCase("angle", lambda p, q: math.pi - arc_by_cosines(p, q), PLACES, "overlap of hemispheres; noisy"),
    ItemCase("mean_map", lambda a, b: np.exp(-(np.subtract.outer(a, b) ** 2)).mean(), SERIES, "mean embeddings"),
    ItemCase("degrees", lambda a, b: (degrees(a) & degrees(b)).total(), GRAPHS, "histogram intersection"),
    ItemCase("same_category", lambda a, b: 0.3 + a @ b, strategies.one_hot(30), "constant plus linear"),
]
