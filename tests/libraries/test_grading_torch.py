"""A homework written in torch, from the solution file to the marks."""

import pytest

from mercer.grading.setting_up import write_draft
from mercer.runtime.workers import run_tasks
from tests.grading.course import grade, needs_sandbox, write

torch = pytest.importorskip("torch")

SOLUTION = """import torch
def squares(x, y): return (x.unsqueeze(1) - y.unsqueeze(0)).pow(2).sum(-1)
def rbf(x, y, sigma): return torch.exp(-squares(x, y) / (2 * sigma**2))
rbf(torch.randn(5, 3), torch.randn(4, 3), 1.5)
"""


@needs_sandbox
def test_tensors_are_passed_compared_and_followed_through(tmp_path):
    write_draft(tmp_path / "course", write(tmp_path, {"solution.py": SOLUTION}) / "solution.py", force=False)
    answers = {
        "gradient.py": SOLUTION.replace("sigma**2", "torch.tensor(sigma, requires_grad=True) ** 2"),
        "helper.py": SOLUTION.replace(".sum(-1)", ".mean(-1)"),
    }
    students = grade(tmp_path, answers, (tmp_path / "course/assignment.toml").read_text())[1]
    assert {name: each["score"] for name, each in students.items()} == {"gradient": 2, "helper": 1}


def exponentials():
    return lambda size: float(torch.zeros(size, dtype=torch.float64).exp().sum())


def test_a_worker_does_not_wait_for_its_parents_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        exponentials()(10**6)
        assert dict(run_tasks(exponentials, [10**6], 1, seconds=60)) == {10**6: 1e6}
    finally:
        torch.set_num_threads(before)
