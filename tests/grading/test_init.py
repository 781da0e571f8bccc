"""`mercer init --solution`, from the instructor's file to the students' marks."""

import json
import re
import runpy
import shutil

import pytest
from click.testing import CliRunner

from mercer.api.verifying import verify
from mercer.cli.main import app
from mercer.errors import InputError
from mercer.grading.assignment import load_assignment
from tests.grading import solutions
from tests.grading.course import NUMPY, grade, needs_sandbox, notebook, write

RNG = NUMPY + "rng = np.random.default_rng(0)\n"


def init(folder, files, *options, solution="solution.py", example=""):
    write(folder, files)
    if example:
        options = (*options, f"--examples={write(folder, {'examples.py': RNG + example}) / 'examples.py'}")
    arguments = ["init", str(folder / "course"), "--solution", str(folder / solution), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def changed(source, old, new):
    assert old in source
    return source.replace(old, new)


# For each solution: the changes that make students' answers of it, and the points that each answer earns.
SHAPES = {
    "ORDERED_DIFFERENTLY": [
        ("(X**2).sum(1)[:, None] + (Y**2).sum(1) - 2 * X @ Y.T", "((X[:, None] - Y) ** 2).sum(2)", 2),
        ("-gamma * d", "-gamma * d / 2", 1),
        ("np.exp(-gamma * d)", "np.exp(-gamma * d) / (len(X) > 1)", 1.75),
    ],
    "ONE_FUNCTION_THREE_KERNELS": [
        ("(X.T @ Z + 1) ** par", "np.power(1 + np.einsum('ij,ik', X, Z), par)", 4),
        ("(X.T @ Z + 1) ** par", "(X.T @ Z) ** par", 3),
        ("np.sqrt(np.maximum(D, 0))", "D", 3),  # the kernel that calls it is right
    ],
    "TUPLE_OF_EIGENVECTORS": [
        ("return U, S", "return -U, S", 4),
        ("return U, S", "return U, S * m", 3),
        ("return U, S", "return U.T, S", 3),
        ("X @ U[:, :K]", "X @ U[:K].T", 3),
    ],
    "KERNEL_AS_ARGUMENT": [
        (
            "np.linalg.solve(kernel(x, x, par) + lam * np.eye(len(x)), y)",
            "y @ np.linalg.inv(kernel(x, x, par) + lam * np.eye(len(x)))",
            4,
        ),
        ("np.mean(errors)", "np.sum(errors)", 3),
        ("lam * np.eye(len(x))", "lam * len(x) * np.eye(len(x))", 3),
    ],
    "SCORES": [
        ("X @ V[:, ::-1][:, :ndim]", "X @ np.linalg.svd(X)[2][:ndim].T", 1),
        ("X = X - X.mean(axis=0)", "pass", 0),
    ],
    "GAUSSIAN_PROCESS": [
        ("Ks.T @ Ki @ self.Y", "np.linalg.solve(self.K, Ks).T @ self.Y", 2),
        ("- Ks.T @ Ki @ Ks", "+ Ks.T @ Ki @ Ks", 1),
        ("self.sigma_f**2", "self.sigma_f", 1),  # predict is right once kernel is
    ],
    "PERCEPTRON": [
        ("state = state + [(rate * y, x)]", "state = (*state, (rate * y, x.copy()))", 1),
        ("if predict(state, kernel, x) != y:", "if True:", 0),
    ],
}


@needs_sandbox
@pytest.mark.parametrize("shape", SHAPES)
def test_a_real_assignment_is_graded_with_no_editing(shape, tmp_path):
    source = getattr(solutions, shape)
    files = {"solution.py": source, "utils.py": solutions.UTILS}
    assert "NOT graded" not in init(tmp_path, files, "--module=utils.py", example=solutions.EXAMPLES[shape])
    answers = {f"{i}.py": changed(source, old, new) for i, (old, new, _) in enumerate(SHAPES[shape])}
    answers["starter.py"] = starter = (tmp_path / "course/kernels.py").read_text()
    students = grade(tmp_path, answers, (tmp_path / "course/assignment.toml").read_text())[1]
    expected = [points for *_, points in SHAPES[shape]]
    assert [student["score"] for student in students.values()] == [*expected, 0]

    bodies = [line.strip() for line in source.splitlines() if line.startswith("    ") and "def " not in line]
    assert [line for line in bodies if line in starter and not line.startswith('"""')] == []
    handed_out = shutil.copytree(tmp_path / "course", tmp_path / "home/course")
    assert verify(tmp_path / "class/1.py", handed_out / "assignment.toml").score == expected[1]


def test_what_was_found_is_written_as_keys_that_the_starter_follows(tmp_path):
    init(tmp_path, {"solution.py": solutions.ORDERED_DIFFERENTLY})
    path = tmp_path / "course/assignment.toml"
    assert 'arguments = ["X", "Z", "c", "degree"]' in path.read_text()
    assert "· γ" in runpy.run_path(str(path.with_name("kernels.py")))["rbf_kernel"].__doc__
    path.write_text(changed(path.read_text(), 'bandwidth = "gamma"', 'bandwidth = "sigma_squared"'))
    assert CliRunner().invoke(app, ["init", str(path.parent), "--force"]).exit_code == 0
    assert "/ (2v)), where v is gamma" in path.with_name("kernels.py").read_text()
    with pytest.raises(InputError, match=r"assignment\.toml holds work of your own"):
        init(tmp_path, {}, "--force")


def test_init_and_verify_work_where_processes_are_not_forked(tmp_path, monkeypatch):
    monkeypatch.setattr("mercer.runtime.workers.START_METHOD", "spawn")
    source = NUMPY + "def dots(A, B): return B @ A.T\ndef double(X): return 2 * X\n"
    files = {"solution.py": source, "work.py": changed(source, "2 * X", "X")}
    init(tmp_path, files, example="X = rng.normal(size=(4, 2))\ndots(X, X)\ndouble(X)")
    report = verify(tmp_path / "work.py", tmp_path / "course/assignment.toml")
    assert report.statuses == {"dots": "passed", "double": "failed"}


def test_a_kernel_of_one_set_that_always_raises_earns_nothing(tmp_path):
    files = {"solution.py": NUMPY + "def gram(X): return X @ X.T", "work.py": "def gram(X): return X @ Y.T"}
    assert "gram is linear_kernel" in init(tmp_path, files, example="gram(rng.normal(size=(4, 2)))")
    assert verify(tmp_path / "work.py", tmp_path / "course/assignment.toml").statuses == {"gram": "failed"}


def test_a_notebook_with_plots_and_demonstrations_changes_no_file(tmp_path):
    cells = [
        "%matplotlib inline\nimport numpy as np\nimport matplotlib.pyplot as plt",
        "SCALE = np.loadtxt('scale.txt')",
        "def centre(data):\n    return SCALE * (data - data.mean(axis=1, keepdims=True))",
        "def log(X, name='results.txt'):\n    np.savetxt(name, X)\n    return X",
        "plt.plot(centre(np.random.randn(3, 40)))\nnp.savetxt('results.txt', [1.0])",
    ]
    files = {"s.ipynb": notebook(*cells), "scale.txt": "2", "results.txt": "mine"}
    output = init(tmp_path, files, "--module=scale.txt", solution="s.ipynb")
    assert "centre: data (d, n)" in output
    assert (tmp_path / "results.txt").read_text() == "mine"
    assert load_assignment(tmp_path / "course/assignment.toml").modules == ("scale.txt",)


def test_a_decoder_is_given_its_own_encoders_codes_and_a_model_does_the_predicting(tmp_path):
    init(tmp_path, {"solution.py": solutions.ESTIMATORS}, example=solutions.EXAMPLES["ESTIMATORS"])
    write(
        tmp_path,
        {
            "work.py": changed(
                solutions.ESTIMATORS, "np.linalg.svd(X - self.mean)[2]", "-np.linalg.svd(X - self.mean)[2]"
            )
        },
    )
    path = tmp_path / "course/assignment.toml"
    assert verify(tmp_path / "work.py", path).statuses == dict.fromkeys(
        ["PCA_transform", "PCA_inverse_transform", "Ridge"], "passed"
    )
    assert set(verify(path.with_name("kernels.py"), path).statuses.values()) == {"missing"}


def test_what_cannot_be_drafted_is_said_and_left_ungraded(tmp_path):
    source = NUMPY + (
        "import os\ndef noisy(X): return X + np.random.rand()\ndef lonely(X, k=2): return X**k\n"
        "def leave(X): return X if len(X) == 20 else os.kill(os.getpid(), 9)\ndef twice(X): return 2 * X\n"
        "def is_real(X): return X.dtype.kind == 'f'\ndef width(frame): return frame.n\n"
    )
    calls = "X = rng.normal(size=20)\nfor f in noisy, leave, twice, is_real: f(X)\n"
    output = init(tmp_path, {"solution.py": source}, example=calls + "class Frame: n = 1\nwidth(Frame())\ntwice(Y)")
    for words in (
        "noisy draws random numbers",
        "lonely has no example. Add a call such as lonely(X, k=2)",
        "leave ended the Python process",
        "is_real would be passed by a constant",
        "width is given a Frame as frame",
        "examples.py raised NameError: name 'Y' is not defined (examples.py, line 7)",
    ):
        assert words in output
    assert [item.name for item in load_assignment(tmp_path / "course/assignment.toml").items] == ["twice"]
    assert list(json.loads((tmp_path / "course/public-cases.json").read_text())["functions"]) == ["twice"]


WITH_CALL = solutions.SCORES + "pca(np.random.randn(9, 3), 2)"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "solution.py does not exist"),
        ({"solution.py": "x = 1"}, "defines no function or class"),
        ({"solution.py": "def show(X): print(X)"}, "nothing to grade: show returns no numbers"),
        ({"solution.py": solutions.SCORES}, r"pca has no example, so add a call such as pca\(X, ndim\)"),
        ({"solution.py": "def f(X):\n    return X +"}, "line 2: SyntaxError"),
        ({"solution.py": "import absent\ndef f(X): return absent.g(X)"}, "No module named 'absent'"),
        ({"solution.py": WITH_CALL, "course/checks.py": "mine = 1"}, "checks.py holds work of your own"),
        ({"solution.py": WITH_CALL, "course/kernels.py": "# notes"}, "kernels.py holds work of your own"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(files, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        init(tmp_path, files, "--force")
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")} == files.keys()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("lecture = 'rbf'", "the lecture has no rbf"),
        ("lecture = 'rbf_kernel'\narguments = ['X', 'Z', 'gamma']", "the arguments of rbf_kernel are X, Z, sigma"),
        ("lecture = 'rbf_kernel'\narguments = ['X', 'Z']", "lacks sigma"),
        ("lecture = 'rbf_kernel'\nsignature = 'A, B'", "one parameter for each"),
        ("lecture = 'rbf_kernel'\nsignature = 'A, B, s=open(1)'", "with plain defaults"),
        ("lecture = 'rbf_kernel'\npenalty = 'n_lambda'", "penalty does not apply to rbf_kernel"),
        ("lecture = 'laplacian_kernel'\nbandwidth = 'sigma_squared'", "is one of"),
        ("lecture = 'poly_kernel'\nfixed = { degree = 0.5 }", "degree cannot be fixed at 0.5"),
    ],
)
def test_a_fault_in_a_functions_table_is_named(keys, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_assignment(write(tmp_path, {"a.toml": f"[functions.k]\n{keys}"}) / "a.toml")


@needs_sandbox
def test_a_course_module_finds_the_data_beside_it(tmp_path):
    tools = NUMPY + "import os\ndef scale(): return np.loadtxt(os.path.join(os.path.dirname(__file__), 'data/s.txt'))"
    source = "from tools import scale\ndef total(us, vs): return scale() * sum(u * v for u, v in zip(us, vs))\n"
    files = {"own/solution.py": source + "total([1.5, 2.5], [1.5, 3.5])", "own/tools.py": tools, "own/data/s.txt": "2"}
    output = init(tmp_path, files, "--module=tools.py", f"--module={tmp_path}/own/data", solution="own/solution.py")
    assert "us (n,), vs (n,)" in output.replace(" positive", "")
    students = grade(tmp_path, {"one.py": source}, (tmp_path / "course/assignment.toml").read_text())[1]
    assert students["one"]["score"] == 1


PRIVATE = {
    "solution.py": NUMPY + "import answers, utils\nLABELS = np.loadtxt('test_labels.csv')\n"
    "def scaled(X, key=answers.KEY, axes=(0, 1)): return utils.FACTOR * X\nscaled(np.array([0.5, 0.31337]))\n",
    "answers.py": "KEY = (31337, 'secret')\n",
    "test_labels.csv": "31337\n",
    "utils.py": "FACTOR = 3\n",
}


@needs_sandbox
def test_students_get_only_the_files_that_the_instructor_names(tmp_path):
    course = tmp_path / "course"
    assert "uses answers.py, utils.py, which students do NOT get" in init(tmp_path, PRIVATE)
    written = {"assignment.toml", "checks.py", "kernels.py", "public-cases.json"}
    assert {path.name for path in course.iterdir()} == written
    assert "uses answers.py, which" in init(tmp_path, {}, "--force", "--module=utils.py")
    assert {path.name for path in course.iterdir()} == {*written, "utils.py"}
    assert [name for name in written if re.search("secret|answers|31337", (course / name).read_text("utf-8"))] == []
    assert "def scaled(X, key=None, axes=(0, 1)):" in (course / "kernels.py").read_text("utf-8")
    work = {
        "right.py": "import utils\ndef scaled(X, key=None, axes=None): return X * utils.FACTOR",
        "imports.py": PRIVATE["solution.py"],
        "reads.py": "def scaled(X, key=None, axes=None): return open('test_labels.csv') and 3 * X",
    }
    students = grade(tmp_path, work, (course / "assignment.toml").read_text())[1]
    assert {name: each["score"] for name, each in students.items()} == {"right": 1, "imports": 0, "reads": 0}


def test_data_that_a_function_reads_is_listed_and_not_copied(tmp_path):
    files = {
        "solution.py": NUMPY + "def scaled(X): return np.loadtxt('labels.csv') * X\nscaled(0.5)",
        "labels.csv": "3",
    }
    assert "uses labels.csv, which students do NOT get" in init(tmp_path, files)
    assert not (tmp_path / "course/labels.csv").exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("solution.py", "must be kept from students"), ("..", "is none"), ("absent.py", "is none")]
)
def test_what_cannot_be_handed_out_is_refused(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        init(tmp_path, PRIVATE, f"--module={name}")
    assert not (tmp_path / "course").exists()
