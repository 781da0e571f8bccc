"""Libraries that map far more than they use run in the grader's sandbox, under its default limits."""

from tests.grading.course import TWO_FUNCTIONS, grade, linear_doing, needs_sandbox

CLASS = {
    "with_torch.py": "import torch\n" + linear_doing("return torch.from_numpy(X) @ torch.from_numpy(Z).T"),
    "with_jax.py": "import jax.numpy as jnp\nONE = float(jnp.ones(1).sum())\n" + linear_doing("X = X * ONE"),
}


@needs_sandbox
def test_torch_and_jax_earn_their_marks(tmp_path):
    students = grade(tmp_path, CLASS, TWO_FUNCTIONS)[1]
    assert [(each["score"], each["notes"]) for each in students.values()] == [(3, []), (3, [])], students
