"""`mercer prove`, its files, and their replay."""

import json
from pathlib import Path

import pytest

import mercer
from mercer.api.proving import recheck_derivation

FIXTURES = Path(__file__).with_name("second_release")


@pytest.fixture
def run(mercer):
    """The command, under a name that does not hide the package."""
    return mercer


@pytest.mark.parametrize(
    ("words", "status", "start"),
    [
        (["exp(-r^2)"], 0, "VALID (proved): exp(-r^2) is a kernel in every dimension."),
        (["-r^2", "--dim", "2"], 1, "INVALID (proved): -r^2 is not a kernel in dimension 2."),
        (["r^p", "--variogram", "-p", "p=1.5"], 0, "VALID (proved): r^p with p = 1.5 is a variogram"),
        (["min(x, z)", "--low", "0"], 0, "VALID (proved): min(x, z) is a kernel on [0, ∞), in dimension 1."),
        (["exp(-r^a)", "--dim", "1", "--vary", "a=0.1:4"], 0, "exp(-r^a) as a kernel in dimension 1:"),
        (["exp(-r) * x*z^2", "--dim", "1"], 1, "INVALID (proved)"),
        (["exp(-0.99*r)*cos(r)"], 1, "INVALID (proved): exp(-0.99*r)*cos(r) is not a kernel from dimension 2."),
        (["1 - r^2/4 + dot(x, z)^2 - 0.9", "--sphere", "1", "--dim", "3"], 1, "INVALID (proved)"),
    ],
)
def test_a_saved_answer_is_replayed_with_the_same_verdict(run, words, status, start):
    code, printed = run("prove", *words, "--budget", "300", "--save", "proof.json", "--plot", "proof.png")
    assert (code, printed[: len(start)]) == (status, start)
    assert Path("proof.png").read_bytes().startswith(b"\x89PNG")
    again = recheck_derivation(Path("proof.json"))
    assert str(again).partition(":")[0].replace(" ", "") == printed.partition(":")[0].replace(" ", "")


def test_unknown_exits_with_3_and_names_what_no_rule_covers(run):
    code, printed = run(
        "prove",
        "exp(-r) * exp(cos(x - z)) * cos(sin(x - z))",
        "--low",
        "1",
        "--high",
        "2",
        "--json",
        "--save",
        "none.json",
    )
    data = json.loads(printed.partition("\n")[0])
    assert (code, data["verdict"]) == (3, "unknown")
    assert "no rule covers " in data["obstacle"]
    assert not Path("none.json").exists()


def test_a_file_that_mercer_did_not_write_is_kept(run):
    Path("notes.json").write_text('{"mine": 1}')
    assert run("prove", "exp(-r)", "--save", "notes.json")[0] == 2
    assert Path("notes.json").read_text() == '{"mine": 1}'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"formula": "max(1 - r, 0)^2', '"formula": "max(1 - r, 0)^1'),
        ("^2", "^1.5"),
        ('"most": 3', '"most": 4'),
        ('"limit": "3"', '"limit": "4"'),
        ('"Askey"', '"constant"'),
        ('"Askey"', '"trust me"'),
        ('"kind": "kernel",\n "param', '"kind": "variogram",\n "param'),
        ('"valid": true', '"valid": false'),
        ('"omitted": ""', '"omitted": "origin"'),
        ('"version": 1', '"version": 3'),
        ('"Q"', '"claim"'),
        ('"premises": [\n      1\n', '"premises": [\n      2\n'),
    ],
)
def test_an_altered_derivation_is_rejected(tmp_path, old, new):
    mercer.prove("max(1 - r, 0)^2 * exp(dot(x, z))", dim=3, budget=300).save(path := tmp_path / "proof.json")
    assert recheck_derivation(path).verdict == "valid"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")
    with pytest.raises(mercer.InputError, match=r"REJECTED|not a version 1"):
        recheck_derivation(path)


def edited(answer, path, **changes):
    answer.save(path)
    data = json.loads(path.read_text(encoding="utf-8"))
    data["domain"] |= changes.pop("domain", {})
    path.write_text(json.dumps(data | changes))
    return path


@pytest.mark.parametrize(
    "changes",
    [
        {"name": "tanh(dot(x, z))", "is_code": True},
        {"formula": "exp(-r^2) # or tanh(dot(x, z))"},
        {"parameters": {"k = tanh(dot(x, z)) and b": "1"}},
    ],
)
def test_a_headline_names_only_what_was_replayed(tmp_path, changes):
    again = recheck_derivation(edited(mercer.prove("exp(-r^2)"), tmp_path / "proof.json", **changes))
    assert str(again).startswith("VALID (proved): exp(-r^2) is a kernel in every dimension.")
    assert "tanh" not in f"{again}{again.as_dict()}"


def test_a_headline_has_only_the_dimensions_that_were_replayed(tmp_path):
    path = tmp_path / "proof.json"
    again = recheck_derivation(edited(mercer.prove("max(0, 1 - r)^2", dim=4), path, domain={"fewest": 1}))
    assert str(again).startswith("INVALID (proved): max(0, 1 - r)^2 is not a kernel from dimension 4.")

    valid = mercer.prove("max(0, 1 - r)^2", dim=3)
    again = recheck_derivation(edited(valid, tmp_path / "valid.json", domain={"fewest": 1, "most": 9}, is_code=True))
    assert (again.verdict, again.valid_dims) == ("unknown", [(1, 3)])

    split = mercer.valid_range("max(0, 1 - r)^a", "a", (1, 1.5), dim=3)
    with pytest.raises(mercer.InputError, match="needs one dimension"):
        recheck_derivation(edited(split, tmp_path / "range.json", domain={"fewest": 1}))


def test_a_step_cannot_lean_on_what_is_not_defined(tmp_path):
    """With g imaginary, (g(x) − g(z))² is minus a squared distance."""
    mercer.prove("(x - z)^2", dim=1, kind="variogram").save(path := tmp_path / "proof.json")
    data = json.loads(path.read_text(encoding="utf-8"))
    data["proofs"][0]["steps"].insert(
        0, {"kind": "variogram", "expression": "(sqrt(-1 - x^2) - sqrt(-1 - z^2))^2", "rule": "squared distance"}
    )
    path.write_text(json.dumps(data))
    with pytest.raises(mercer.InputError, match="has not been shown"):
        recheck_derivation(path)


@pytest.mark.parametrize(("name", "status"), [("dimensions", 1), ("range", 0), ("points", 1), ("variogram", 0)])
def test_derivations_of_the_second_release_open(run, name, status):
    assert run("recheck", str(FIXTURES / f"{name}.json"))[0] == status


def test_a_notebook_typesets_the_steps_and_keeps_names_as_text():
    def kernel(X, Z):
        return 1 / (1 + (X - Z.T) ** 2)

    kernel.__name__ = "<img src=x>$"
    page = mercer.prove(kernel, dim=1, budget=300)._repr_markdown_()
    assert r"$\frac{1}{1 + t}$ is completely monotone" in page
    assert "<img" not in page
