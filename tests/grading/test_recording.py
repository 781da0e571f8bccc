"""What `mercer init` records from examples, how it varies that, and what it says of the strength."""

import numpy as np
import pytest
from click.testing import CliRunner

from mercer.api.verifying import verify
from mercer.cli.main import app
from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from mercer.properties.runners.cases import cases_for
from tests.grading.course import NUMPY, grade, needs_sandbox, notebook, write
from tests.grading.test_init import changed, init

SHRINK = NUMPY + "def shrink(x, t):\n    return x / (1 + t)\n"


def graded(folder, name, seed=0):
    items = {item.name: item for item in load_assignment(folder / "course/assignment.toml").items}
    return cases_for(items[name].properties[0], seed)


def statuses(folder, work):
    return verify(write(folder, {"work.py": work}) / "work.py", folder / "course/assignment.toml").statuses


def students_files(folder):
    return "".join(path.read_text("utf-8") for path in (folder / "course").iterdir())


def test_every_kind_of_example_gives_cases_and_none_is_handed_out(tmp_path):
    solution = changed(
        SHRINK, "    return", '    """\n    >>> shrink(np.array([1.5]),\n    ...        0.7101)\n    """\n    return'
    )
    files = {
        "solution.py": solution + "if __name__ == '__main__':\n    absent()\n    shrink(np.array([2.5]), 0.7102)\n",
        "demo.ipynb": notebook("%matplotlib inline", "plt.plot(1)", "shrink(t=0.7103, x=np.array([2.5]))"),
        "tests/conftest.py": "import numpy, pytest\n@pytest.fixture\ndef x(): return numpy.array([0.5])\n",
        "tests/test_it.py": "import pytest, unittest\nfrom hw.solution import shrink as f\nimport solution\n"
        "@pytest.mark.parametrize('t', [0.7104, 0.7105])\ndef test_a(x, t): assert not f(x, t)\n"
        "def test_b():\n    with pytest.raises(TypeError): f('a', 0.9)\n"
        "class Shrinking(unittest.TestCase):\n    def test_c(self): solution.shrink(np.array([3.5]), 0.7106)\n",
    }
    init(tmp_path, files, f"--examples={tmp_path}/demo.ipynb", f"--examples={tmp_path}/tests/test_it.py")
    recorded = {0.7101, 0.7102, 0.7103, 0.7104, 0.7105, 0.7106}
    assert {case["t"] for case in graded(tmp_path, "shrink")} >= recorded
    assert [t for t in recorded if f'"t":{t}' in students_files(tmp_path) or f" {t}" in students_files(tmp_path)] == []
    assert {
        path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*") if "course" not in path.parts
    } == set(files)


def centred(X):
    return np.allclose(X.mean(axis=0), 0)


def semidefinite(K):
    return np.allclose(K, K.T) and np.linalg.eigvalsh(K)[0] > -1e-9


# The parameters, the result, the example's arguments, what every case must keep, and what some case must show.
A = "rng.normal(size=(30, 3))"
GRAM = "np.exp(-np.abs(np.subtract.outer(*[rng.normal(size=14)] * 2)))"
VARIED = [
    ("X", "np.sin(X.T @ X)", f"(A := {A}) - A.mean(0)", lambda X: centred(X), lambda X: len(X) < X.shape[1]),
    ("X, y", "np.sin(X).T @ y", "np.ones((3, 3)) + np.tri(3), np.array([2, 1, 3.5])",
     lambda X, y: len(X) == len(y) and X.min() > 0, lambda X, y: len(X) != X.shape[1]),
    ("y, s", "np.tanh(y * s).sum()", "np.repeat([-1, 1], 6), rng.normal(size=12)",
     lambda y, s: set(y) == {-1, 1} and y.dtype.kind == "i", lambda y, s: len(y) != 12),
    ("u, v", "sum(a * b**3 for a, b in zip(u, v))", "[1.5, -2.0], [0.5, 2.0]",
     lambda u, v: len(u) == len(v) and type(u) is list, lambda u, v: len(u) > 2),
    ("K, i", "np.sin(K[:, i])", f"(A := {A}) @ A.T, np.array([4, 0, 7])",
     lambda K, i: semidefinite(K) and i.max() < len(K), lambda K, i: len(K) != 30),
    ("p", "-(p * np.log(p)).sum()", "np.array([0.2, 0.7, 0.1])",
     lambda p: np.isclose(p.sum(), 1), lambda p: len(p) > 3),
    ("w, k", "w[:k].sum() / w.sum()", "np.array([5.5, 3.1, 0.4, 0.2]), 2",
     lambda w, k: (np.diff(w) < 0).all() and 1 <= k < len(w), lambda w, k: k == 1),
    ("x", "[x[0] ** 2, x[0] * x[1]]", "np.array([0.5, -2.0])", lambda x: x.shape == (2,), lambda x: x[0] < 0),
    ("y, folds", "[part.max() for part in np.split(y, folds)]", "rng.normal(size=12), 3",
     lambda y, folds: len(y) % folds == 0, lambda y, folds: y[0] > 1),
    ("X, how='a'", "np.sin(X) if how == 'cosine' else -X if how == 'a' else X", A,
     lambda X, how: how in ("a", "cosine"), lambda X, how: how == "cosine"),
    ("s, t", "sum(map(s.count, t))", "'GATTACA', 'TAG'",
     lambda s, t: set(s + t) <= set("GATC"), lambda s, t: len(t) > 3),
    ("X, **given", "np.sin(given['a'] * X)", f"{A}, a=2.0", lambda X, a: 1 <= a <= 4, lambda X, a: a != 2),
    ("d, y, k", "np.bincount(y[np.argsort(d)[:k]]).argmax()", "rng.random(12), np.arange(12) % 3, 4",
     lambda d, y, k: k == 4 or (k % 2 and len(set(y)) == 2), lambda d, y, k: set(y) == {0, 2}),
    ("X", "np.linalg.eigvalsh(np.cov(X.T))", A, lambda X: len(X) > X.shape[1], lambda X: X.shape[1] != 3),
    ("X, y", "np.linalg.lstsq(X, y, rcond=None)[0]", f"{A}, rng.normal(size=30)",
     lambda X, y: len(X) > X.shape[1], lambda X, y: len(X) < 30),
    ("K, C", "K.sum() / len(C) - C.mean()", f"(A := {A}) @ A.T, rng.normal(size=(30, 7))",
     lambda K, C: len(K) == len(C), lambda K, C: len(K) != 30),
    ("X, y", "(y == 1).sum() / len(X) + X.mean()", f"{A}, np.arange(30) % 2",
     lambda X, y: len(X) == len(y), lambda X, y: len(X) != 30),
    ("X, Z", "((X.sum(0) - Z.sum(0)) ** 2).sum() / len(X) ** 2", f"{A}, {A}",
     lambda X, Z: len(X) == len(Z), lambda X, Z: len(X) != 30),
    ("X, Z", "((X.mean(0) - Z.mean(0)) ** 2).sum()", f"{A}, {A}",
     lambda X, Z: X.shape[1] == Z.shape[1], lambda X, Z: len(X) != len(Z)),
    ("K, C, L", "np.diag(L - C.T @ np.linalg.solve(K, C))", f"(G := {GRAM})[:9, :9], G[:9, 9:], G[9:, 9:]",
     lambda K, C, L: semidefinite(np.block([[K, C], [C.T, L]])), lambda K, C, L: len(K) < len(L)),
    ("C, K", "1 - np.diag(C @ np.linalg.solve(K, C.T))", f"(G := {GRAM})[9:, :9], G[:9, :9]",
     lambda C, K: (np.diag(C @ np.linalg.solve(K, C.T)) <= 1).all(), lambda C, K: len(K) != 9),
    ("K, Y", "np.linalg.solve(K, Y)", f"{GRAM}, rng.normal(size=(14, 2))",
     lambda K, Y: np.allclose(K.diagonal(), 1), lambda K, Y: Y.min() < -1),
    ("x, low, high", "(x - low) / (high - low)", "rng.normal(size=5), 2.0, 2.5",
     lambda x, low, high: low < high, lambda x, low, high: low > 2.5),
    ("s, t", "np.exp(-abs(s - t))", "2.0, 2.5", lambda s, t: min(s, t) > 0, lambda s, t: s > t),
    ("Ks, w", "sum(a * K for a, K in zip(w, Ks))", f"[{GRAM}, {GRAM}], rng.random(2)",
     lambda Ks, w: type(Ks) is list and all(map(semidefinite, Ks)) and len(Ks) == len(w), lambda Ks, w: len(w) > 2),
    ("points", "np.sin(points[0]) + points[-1]", f"list({A})",
     lambda points: type(points) is list and type(points[0]) is np.ndarray, lambda points: len(points) != 30),
    ("y, folds", "[y[fold].max() for fold in folds]", "rng.normal(size=11), np.array_split(rng.permutation(11), 3)",
     lambda y, folds: sorted(np.concatenate(folds)) == list(range(len(y))), lambda y, folds: len(y) != 11),
    ("A, B", "sum(a * b**3 for a, b in zip(A, B))", "rng.normal(size=(2, 5)), rng.normal(size=(2, 5))",
     lambda A, B: A.shape == B.shape, lambda A, B: len(A) > 2),
]  # fmt: skip


def test_varied_cases_keep_what_the_example_shows(tmp_path):
    source = NUMPY + "".join(f"def f{i}({row[0]}): return {row[1]}\n" for i, row in enumerate(VARIED))
    init(tmp_path, {"solution.py": source}, example="".join(f"f{i}({row[2]})\n" for i, row in enumerate(VARIED)))
    items = load_assignment(tmp_path / "course/assignment.toml").items
    for item, (_, body, _, keeps, shows) in zip(items, VARIED, strict=True):
        cases = cases_for(item.properties[0], 0)
        assert (all(keeps(**case) for case in cases), any(shows(**case) for case in cases)) == (True, True), body


CHAIN = NUMPY + "def similarity(X): return 1 / (1 + np.abs(X - X.T))\ndef total(S): return S.sum() - np.trace(S)\n"


def test_a_result_that_is_passed_on_comes_from_the_solution_and_students_need_none(tmp_path):
    init(tmp_path, {"solution.py": CHAIN}, example="total(similarity(rng.normal(size=(9, 1))))")
    work = changed(changed(CHAIN, "np.trace(S)", "len(S)"), "1 + np", "2 + np")  # right, as the diagonal is 1
    assert statuses(tmp_path, work) == {"similarity": "failed", "total": "passed"}
    (tmp_path / "solution.py").unlink()
    assert statuses(tmp_path, work) == {"similarity": "failed", "total": "passed"}


LEARNER = NUMPY + """class Filter:
    def __init__(self, width): self.width, self.seen = width, []
    def update(self, u, d): self.seen.append((u, d - self.predict(u)))
    def predict(self, u): return sum(d * np.exp(-np.sum((u - c) ** 2) / self.width) for c, d in self.seen)
    def show(self): print(self.seen)
    def size(self, unit): return unit * len(self.seen)
class Mean:
    def fit(self, X): self.mean_ = X.mean(0)
class Score:
    @staticmethod
    def worst(errors): return errors.max()
"""  # fmt: skip
LEARNING = """f, m = Filter(1.5), Mean()
for u in rng.normal(size=(100, 2)):
    f.update(u, u.sum())
    f.show()
f.predict(np.array([0.5, -1]))
m.fit(rng.normal(size=(5, 2)))
m.fit(rng.normal(size=(7, 2)))
print(m.mean_, Score.worst(rng.random(5)))
"""


def test_the_calls_on_an_object_are_made_again_in_their_order(tmp_path):
    output = init(tmp_path, {"solution.py": LEARNER}, example=LEARNING)
    assert "Filter.size has no example. Add a call such as Filter(width).size(unit)" in output
    work = changed(LEARNER, "print(self.seen)", "1 / 0")
    assert statuses(tmp_path, work) == dict.fromkeys(["Filter", "Mean", "Score"], "passed")
    work = changed(LEARNER, "= X.mean(0)", "= getattr(self, 'mean_', X.mean(0))")
    work = changed(changed(work, "d - self.predict(u)", "d"), ".max()", ".min()")
    assert statuses(tmp_path, work) == dict.fromkeys(["Filter", "Mean", "Score"], "failed")


WHOLE = NUMPY + """def scale(X): return X / 2
def halve(X): return scale(X)
def stretch(X): return 3 * X
def helper(X): return np.tanh(X)
def squash(X): return helper(scale(X))
def bend(X): return X**3
def use(X): return 1 + bend(X)
"""  # fmt: skip
TEMPLATE = notebook(
    NUMPY + "def scale(X): return X / 2\ndef stretch(X): return X + X + X\ndef use(X): return bend(X) + 1",
    'def squash(X):\n    """\n    >>> squash(np.array([0.25, -1.5]))\n    """\n    Y = # your code here\n    return Y',
    "def bend(X):\n    Y = np.zeros_like(X)\n    return Y",
    "bend(np.array([0.75, -1.5]))",
)


@needs_sandbox
def test_only_the_blanks_of_a_template_are_graded_and_never_on_what_it_shows(tmp_path):
    calls = "for f in halve, stretch, squash, bend, use:\n  for x in 0.25, 0.75, 0.125: f(np.array([x, -1.5]))"
    output = init(
        tmp_path, {"solution.py": WHOLE, "hw.ipynb": TEMPLATE}, f"--template={tmp_path}/hw.ipynb", example=calls
    )
    assert "stretch is given in the template" in output
    assert {path.name for path in (tmp_path / "course").iterdir()} == {
        "assignment.toml", "checks.py", "hw.ipynb", "public-cases.json"
    }  # fmt: skip
    assert (tmp_path / "course/hw.ipynb").read_text() == TEMPLATE
    assert "helper(" not in students_files(tmp_path)
    for name, hidden in (("squash", {0.75, 0.125}), ("bend", {0.25, 0.125})):
        assert {case["X"][0] for case in graded(tmp_path, name) if case["X"][1] == -1.5} & {0.25, 0.75, 0.125} == hidden
    work = {"blank.ipynb": TEMPLATE, "whole.py": WHOLE}
    students = grade(tmp_path, work, (tmp_path / "course/assignment.toml").read_text())[1]
    assert {name: each["score"] for name, each in students.items()} == {"blank": 0, "whole": 2}


def test_the_solution_is_no_template(tmp_path):
    with pytest.raises(InputError, match="which is the solution"):
        init(tmp_path, {"solution.py": WHOLE, "copy.py": WHOLE}, f"--template={tmp_path}/copy.py")


WEAK = NUMPY + """def capped(x):
    if x.max() > 100:
        return x / x.max()
    return 2 * x
def size(x): return np.abs(x).sum()
def gap(x, z): return ((x - z) ** 2).sum() + 1
def top(X): return np.linalg.eigh(X.T @ X / (len(X) - 1))[1][:, -1]
"""  # fmt: skip
WEAK_CALLS = "capped(rng.normal(size=4))\nsize(rng.random(4))\ntop(rng.normal(size=(9, 2)))\n"
WEAK_CALLS += "gap(np.array([1, 0, 1]), np.array([0, 0, 1]))\n"


@needs_sandbox
def test_a_weak_item_is_marked_until_an_example_mends_it(tmp_path):
    output = init(tmp_path, {"solution.py": WEAK}, example=WEAK_CALLS)
    assert "A mistake that survives: `return x.sum()` in solution.py, line 6" in output
    assert "top: strong" in output  # though the factor makes no difference
    weak = load_assignment(path := tmp_path / "course/assignment.toml").weak
    assert weak.keys() == {"capped", "size", "gap"}
    assert weak["capped"].startswith("no case reaches solution.py, line 4")
    assert "x.sum" not in students_files(tmp_path)
    grade(tmp_path, {"one.py": WEAK}, path.read_text())
    assert "The tests of <code>size</code> are weak" in (tmp_path / "out/index.html").read_text("utf-8")

    init(
        tmp_path,
        {},
        "--force",
        example=WEAK_CALLS + "capped(np.array([100.0, -3]))\ncapped(np.array([150.0, 3]))\nsize(rng.normal(size=9))",
    )
    assert load_assignment(path).weak.keys() == {"gap"}


def test_a_value_that_the_solution_tests_for_is_tried(tmp_path):
    whole = "    return int(np.searchsorted(np.cumsum(values) / values.sum(), share)) + 1"
    solution = f"{NUMPY}def keep(values, k, share):\n    if share == 0:\n        return k\n{whole}"
    init(tmp_path, {"solution.py": solution}, example="keep(np.array([4.0, 2.5, 1.0]), 2, 0.9)")
    assert statuses(tmp_path, changed(solution, "share == 0", "False")) == {"keep": "failed"}


CHECKS = """from hypothesis import strategies as st
from mercer.grading import inputs
points = inputs.normal(4, 2).map(lambda X: {"X": X})
numbers = st.integers(0, 10**6).map(lambda n: {"n": n})
def is_symmetric(K, X): return K.shape == (4, 4) and (K == K.T).all()
def has_the_lengths(K, X): return abs(K.trace() - (X * X).sum()) < 1e-9
"""


def by_hand(folder, table, solution=""):
    files = {"checks.py": CHECKS, "assignment.toml": f"[functions]\n[custom.f]\n{table}", "solution.py": solution}
    arguments = ["init", str(write(folder / "course", files)), "--force"]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.mark.parametrize("solution", ["", "solution = 'solution.py'\n"])
def test_properties_that_a_constant_has_are_refused(solution, tmp_path):
    table = f"{solution}inputs = 'checks.py:points'\ncompare = 'properties'\nproperties = ['checks.py:is_symmetric'"
    with pytest.raises(InputError, match="f would be passed by a constant"):
        by_hand(tmp_path, f"{table}]", "def f(X): return X @ X.T")
    assert "Wrote" in by_hand(tmp_path, f"{table}, 'checks.py:has_the_lengths']", "def f(X): return X @ X.T")


def test_a_drawn_input_on_which_the_solution_fails_is_left_out(tmp_path):
    solution = "def f(n):\n    if n < 0:\n        return 0\n    return n / (n % 7)"
    output = by_hand(tmp_path, "solution = 'solution.py'\ninputs = 'checks.py:numbers'", solution)
    assert 'Add weak = "no case reaches solution.py, line 3' in output
    assert {case["n"] % 7 for case in graded(tmp_path, "f", seed=5)} == {1, 2, 3, 4, 5, 6}


@pytest.mark.parametrize("ordered", ["np.sort(w)[::-1]", "w[np.argsort(-w)]", "sorted(w, reverse=True)"])
def test_a_sort_that_the_example_makes_idle_leaves_the_item_weak(tmp_path, ordered):
    source = NUMPY + f"def explained(w):\n    return np.cumsum({ordered}) / np.sum(w)\n"
    init(tmp_path, {"solution.py": source}, example="explained(np.array([4, 2.5, 1, 0.5]))")
    assert load_assignment(tmp_path / "course/assignment.toml").weak.keys() == {"explained"}


def test_texts_hold_runs_so_that_overlapping_matches_count(tmp_path):
    head = "def shared(s, t, k):\n    words = [s[i : i + k] for i in range(len(s) - k + 1)]\n"
    right = head + "    return sum(t.startswith(word, i) for word in words for i in range(len(t)))\n"
    init(tmp_path, {"solution.py": right}, example="shared('GATTACA', 'TACAGAT', 2)")
    assert statuses(tmp_path, head + "    return sum(map(t.count, words))\n") == {"shared": "failed"}


@pytest.mark.parametrize(
    ("source", "example", "slip", "false_hint"),
    [
        pytest.param(
            "def count(x):\n    return int((x > 0).sum()) + 1\n",
            "count(rng.normal(size=8))",
            ("int((x > 0).sum()) + 1", "max(int((x > 0).sum()), 1)"),
            "fractions",
            id="a count that is one short has lost no fraction",
        ),
        pytest.param(
            "def needed(w, share):\n    return int(np.argmax(np.cumsum(w) / w.sum() >= share) + 1)\n",
            "needed(np.array([0.5, 4, 1, 2.5, 0.1]), 0.8)",
            ("np.cumsum(w) / w.sum()", "np.cumsum(w**2) / (w**2).sum()"),
            "mean",
            id="on centred values the shares divide by 0, so any count would fit",
        ),
    ],
)
def test_a_wrong_count_gets_no_hint_that_fits_by_chance(source, example, slip, false_hint, tmp_path):
    init(tmp_path, {"solution.py": NUMPY + source}, example=example)
    work = write(tmp_path, {"work.py": changed(NUMPY + source, *slip)})
    report = str(verify(work / "work.py", tmp_path / "course/assignment.toml"))
    assert "FAILED" in report
    assert false_hint not in report
