"""The commands that judge a kernel: `prove`, `find`, `recheck`, `check` and `diagnose`.

In each, `asked` holds the options that go to the API as they are.
"""

import gc
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mercer.cli import options
from mercer.cli.running import exit_for, finish, shown_after, supervised_run
from mercer.cli.targets import joint_setup, load_code, load_items, load_target, names_code
from mercer.errors import InputError
from mercer.runtime.tuning import ask_for_one_thread
from mercer.writing import write_output

if TYPE_CHECKING:
    from mercer.api.checking import CheckReport

_CODE = "FILE.py:NAME"
_MATRIX_SUFFIXES = (".npy", ".npz", ".mat", ".csv", ".tsv", ".txt")
_MOST_READ = 1 << 26  # bytes of a saved file in which its format is sought


@click.command()
@click.argument("target")
@options.DIM
@options.bound("--low", "A lower bound: a number, or one for each axis.")
@options.bound("--high", "An upper bound, given like --low.")
@options.SPHERE
@options.KIND
@click.option("--vary", metavar="NAME=LOW:HIGH", help="Find where in this span it is valid.")
@click.option(
    "--for-all",
    multiple=True,
    is_flag=False,
    flag_value="",
    metavar="[NAME=LOW:HIGH]",
    help="Prove it for all these values, as in l=0:inf. May be repeated. Alone, it takes a library's constraints.",
)
@options.OUTPUTS
@options.CALLING
@options.budget(None, "The time allowed: 5, or 30 with --vary.")
@options.AS_JSON
@options.output("--save", ".json", help="Save the derivation for recheck.")
@options.PLOT
def prove(
    target: str,
    vary: str | None,
    for_all: tuple[str, ...],
    budget: float | None,
    as_json: bool,
    save: Path | None,
    plot: Path | None,
    **asked: Any,
) -> None:
    """Prove that a formula is a kernel, or that it is not.

    TARGET is file.py:name, module:name or a formula such as "max(0, 1 - r)".
    The answer is about all of space, unless a box or a sphere is given. For code, it is about the code's formula.
    The exit status is 0 if it is valid, 1 if it is invalid, and 3 if it is undecided.
    """
    if budget is not None:
        asked["budget"] = budget
    if for_all and vary:
        raise InputError("give --vary or --for-all, not both")
    if for_all:
        asked["for_all"] = _spans(for_all)
    with supervised_run(as_json, _proof_cut_short) if names_code(target) else nullcontext():
        from mercer.api import proving

        kernel = load_target(target, budget=budget).kernel if names_code(target) else target
        answer = (
            proving.valid_range(kernel, *_span("--vary", vary), **asked) if vary else proving.prove(kernel, **asked)
        )
    has_points = isinstance(answer, proving.Answer) and answer.finding is not None
    has_proofs = answer.question is not None and (isinstance(answer, proving.Range) or bool(answer.proofs))
    with shown_after(answer, as_json):
        if save is not None and (has_points or has_proofs):
            answer.save(save)
        elif save is not None:
            click.echo("Nothing was proved, so no derivation was saved.", err=True)
        if plot is not None and (has_points or answer.question):
            answer.plot(plot)
    exit_for(answer)


def _spans(texts: tuple[str, ...]) -> dict[str, tuple[float, float]] | bool:
    if texts == ("",):
        return True
    spans = dict(_span("--for-all", text) for text in texts)
    if len(spans) < len(texts):
        raise InputError("--for-all names a parameter twice")
    return spans


def _span(flag: str, text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.replace("−", "-").partition("=")
    try:
        low, high = map(float, ends.split(":"))
    except ValueError:
        raise InputError(f"{flag} takes NAME=LOW:HIGH, such as a=0.1:4, not {text!r}") from None
    return name.strip(), (low, high)


def _proof_cut_short(stuck: bool, detail: str) -> dict[str, Any]:
    return {"verdict": "unknown", "obstacle": detail, "steps": [], "counterexample": None}


@click.command()
@click.argument("target")
@options.DOMAIN
@options.OUTPUTS
@options.KIND
@options.budget(5.0, "The time for the whole search.")
@click.option("--shrink/--no-shrink", default=True, help="Look for fewer points and rounder numbers.")
@options.CALLING
@options.SEED
@options.AS_JSON
@options.output("--save", ".json", help="Save a certificate for recheck.")
@options.PLOT
@options.output("--test", ".py", help="Write a regression test that fails on those points.")
def find(
    target: str,
    items: str | None,
    parameters: dict[str, Any],
    as_json: bool,
    save: Path | None,
    plot: Path | None,
    test: Path | None,
    **asked: Any,
) -> None:
    """Search for points that prove a kernel invalid.

    TARGET is file.py:name, module:name or a formula such as "max(0, 1 - r)".
    With no --dim, dimensions 1 to 10 are tried, and the lowest that fails is reported.
    A formula uses the points x and z and their distance r, as in "tanh(dot(x, z) - 1)" or "max(0, 1 - r)".
    The exit status is 1 if the kernel is at fault, 0 if nothing was found, which proves nothing, and 3 if the search
    could not do its work.
    """
    with supervised_run(as_json, partial(_search_cut_short, target)):
        from mercer.api.finding import find_counterexample
        from mercer.views.progress import progress_line
        from mercer.views.regression_test import has_test, offer

        loaded = load_target(target, parameters, budget=asked["budget"])
        imported = [loaded] if names_code(target) else []  # a test spells a formula out
        if items is not None:
            imported.append(load_items(items, asked["budget"]))
            asked["items"] = imported[-1].kernel
        with progress_line() as progress:
            finding = find_counterexample(loaded.kernel, parameters=loaded.parameters, progress=progress, **asked)
    finding = replace(finding, subject=replace(finding.subject, setup=joint_setup(imported)))
    has_evidence = finding.found or finding.answer is not None
    postscript = offer(finding) if has_test(finding) and test is None else ""
    with shown_after(finding, as_json, postscript):
        if has_evidence and save is not None:
            finding.save(save)
        if has_evidence and plot is not None:
            finding.plot(plot)
        if has_test(finding) and test is not None:
            write_output(test, finding.regression_test())
    if not has_evidence and (save or plot):
        click.echo("There is no counterexample, so no certificate or plot was written.", err=True)
    if finding.faulty and test is not None and not has_test(finding):
        click.echo("No set of points shows this in floats, so no test was written; use --save.", err=True)
    exit_for(finding)


def _search_cut_short(name: str, stuck: bool, detail: str) -> dict[str, Any]:
    verdict = {"outcome": "inconclusive" if stuck else "raised", "found": False, "proved": False}
    return {"kernel": name, **verdict, "points": [], "weights": [], "detail": detail}


@click.command()
@click.argument("file", type=options.PATH)
@click.argument("target", required=False)
@options.ITEMS
@options.CALLING
@options.budget(60.0, "The time allowed, mostly for the proof.")
@options.AS_JSON
def recheck(
    file: Path,
    target: str | None,
    items: str | None,
    parameters: dict[str, Any],
    style: str,
    budget: float,
    as_json: bool,
) -> None:
    """Verify a saved counterexample or derivation again.

    FILE comes from mercer find or prove, with --save. TARGET is the kernel, unless FILE holds its formula.
    The exit status is 1 if the kernel is still at fault on those points, 0 if it is not, and 3 if time ran out.
    """
    if _is_derivation(file):
        from mercer.api.proving import recheck_derivation

        if target or parameters or items:
            raise InputError(f"{file} is a derivation, which holds its own formula; give no TARGET, --param or --items")
        finish(recheck_derivation(file, budget), as_json)
    with supervised_run(as_json, partial(_search_cut_short, target or str(file))):
        from mercer.api.finding import recheck_certificate
        from mercer.counterexamples.certificate import Certificate

        certificate = Certificate.read(file)
        # A formula stays text, since its parameters may be in the certificate.
        kernel = load_target(target, budget=budget).kernel if target and names_code(target) else target
        objects = None if items is None else load_items(items, budget).kernel
        finding = recheck_certificate(certificate, kernel, parameters, style, budget, objects)
    finish(finding, as_json)


def _is_derivation(file: Path) -> bool:
    """Only to choose a reader, which then checks the whole file."""
    with file.open("rb") as stream:
        return re.search(rb'"format"\s*:\s*"mercer-derivation"', stream.read(_MOST_READ)) is not None


@click.command()
@click.argument("target")
@options.DOMAIN
@options.OUTPUTS
@click.option("--derivatives/--no-derivatives", default=None, help="Whether the outputs are f and its gradient.")
@options.KIND
@options.CALLING
@click.option("--method", metavar="NAME", help="TARGET is an estimator of this method, such as kernel_ridge or pca.")
@click.option("--kernel", metavar="TARGET", help="The kernel that the estimator should use.")
@click.option("--penalty", type=float, metavar="VALUE", help="Its λ or noise variance, or an SVM's C.")
@options.EQUIVALENT
@click.option("--reference", metavar="TARGET", help="A kernel that this one must equal.")
@click.option("--features", metavar=_CODE, help="A feature map whose inner products it must equal.")
@click.option("--gradient", metavar=_CODE, help="Its gradient in the parameters, as (n, m, P).")
@click.option(
    "--log-parameter",
    "log_parameters",
    multiple=True,
    metavar="NAME",
    help="--gradient is in this one's logarithm. May be repeated.",
)
@click.option("--input-gradient", metavar=_CODE, help="Its gradient in x, as (n, m, dim).")
@click.option("--stationary", is_flag=True, help="Require that it depends on x - z alone.")
@click.option(
    "--tolerance", type=float, metavar="T", help="Relative difference allowed from --reference and --features."
)
@click.option("--dtype", "dtypes", multiple=True, metavar="NAME", help="An input type that must work. May be repeated.")
@click.option("--only", multiple=True, metavar="CHECK", help="Run only this check. May be repeated.")
@click.option("--examples", type=int, default=25, metavar="N", help="Generated examples for each check.")
@options.budget(None, "Work for the counterexample search.")
@options.SEED
@options.AS_JSON
def check(
    target: str,
    reference: str | None,
    items: str | None,
    dtypes: tuple[str, ...],
    only: tuple[str, ...],
    as_json: bool,
    **asked: Any,
) -> None:
    """Run every check that applies to a kernel or an estimator.

    TARGET is file.py:name, module:name or a formula such as "max(0, 1 - r)".
    A kernel's dimension defaults to its own, or else to 2. An estimator needs --method, unless it is scikit-learn's.
    The exit status is 0 if every check passed, 1 if one failed, and 3 if one was inconclusive.
    """
    parameters, budget = asked["parameters"], asked["budget"]
    declared = {name: asked.pop(name) for name in ("method", "kernel", "penalty", "equivalent")}
    asked |= {"dtypes": dtypes or None, "checks": only or None}
    with supervised_run(as_json, _checks_cut_short, died="FAILED"):
        with _loading(plugins=items is not None):
            from mercer.api.checking import check_kernel
            from mercer.estimators.facts import is_estimator

            loaded = {"kernel": load_target(target, parameters, budget=budget)}
            if reference is not None:
                loaded["reference"] = load_target(reference, parameters, "reference", budget)
            if items is not None:
                loaded["items"] = load_items(items, budget)
            for name in ("features", "gradient", "input_gradient"):
                if asked[name] is not None:
                    loaded[name] = load_code(asked[name], name, budget)
        if is_estimator(loaded["kernel"].kernel) or any(value is not None for value in declared.values()):
            report = _estimator_report(target, declared, asked)
        else:
            asked |= {name: each.kernel for name, each in loaded.items()}
            asked["log_parameters"] = asked["log_parameters"] or False
            report = replace(check_kernel(**asked), setup=joint_setup(loaded.values()))
    finish(report, as_json)


def _estimator_report(target: str, declared: dict[str, Any], asked: dict[str, Any]) -> "CheckReport":
    from mercer.api.checking import ESTIMATOR_OPTIONS, check_estimator

    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE
        if is_given and option.name not in (*ESTIMATOR_OPTIONS, "target", "only", "as_json"):
            raise InputError(f"{option.opts[0]} is for a kernel, not an estimator")
    loaded = [load_target(target, variable="estimator", budget=asked["budget"])]
    if declared["kernel"] is not None and names_code(declared["kernel"]):
        loaded.append(load_target(declared["kernel"], budget=asked["budget"]))
        declared["kernel"] = loaded[1].kernel
    shared = {name: value for name, value in asked.items() if name in ESTIMATOR_OPTIONS}
    return replace(check_estimator(loaded[0].kernel, **declared, **shared), setup=joint_setup(loaded))


@contextmanager
def _loading(plugins: bool) -> Iterator[None]:
    """Spare what the checks do not use: BLAS threads, searches for garbage among modules, and Hypothesis's plugins."""
    if "numpy" in sys.modules:  # the process is not the command's own
        yield
        return
    ask_for_one_thread()
    if not plugins:
        os.environ.setdefault("HYPOTHESIS_NO_PLUGINS", "1")
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _checks_cut_short(stuck: bool, detail: str) -> dict[str, Any]:
    """Any call that does not return a matrix belongs to `shape`."""
    shape = {"name": "shape", "status": "inconclusive" if stuck else "failed", "note": detail, "failure": None}
    return {"passed": False, "checks": [shape]}


@click.command()
@click.argument("target")
@options.DATA
@click.option(
    "--dtype",
    type=click.Choice(["float32", "float64"]),
    help="Work in this type, not the file's own. A table's is float64.",
)
@options.KIND
@options.OUTPUTS
@options.CALLING
@options.budget(20.0, "The wait for an overdue call of the kernel.")
@options.AS_JSON
@options.output("--save", ".npy", ".csv", help="Write the nearest semidefinite matrix, as .npy or .csv.")
@click.option("--keep-diagonal", is_flag=True, help="With --save: the nearest that has the same diagonal.")
def diagnose(
    target: str,
    data: Path | None,
    parameters: dict[str, Any],
    as_json: bool,
    save: Path | None,
    keep_diagonal: bool,
    **asked: Any,
) -> None:
    """Say why a Cholesky factorisation fails, and the cure.

    TARGET is a model or a multivariate normal, as file.py:name, or a matrix, as a table or a .npy, .npz or .mat file.
    With --data it may be a kernel: file.py:name, module:name or a formula.
    With --variogram, say whether squared distances are Euclidean.
    The exit status is 0 if Cholesky succeeds or the distances are Euclidean, 1 if not, and 3 if the kernel hangs.
    """
    is_matrix = Path(target).suffix.lower() in _MATRIX_SUFFIXES or re.search(r"(?i)\.(npz|mat):\w+$", target)
    if data is not None and is_matrix:
        raise InputError(f"{target} is a matrix, and --data goes with a kernel; give one or the other")
    if keep_diagonal and save is None:
        raise InputError("--keep-diagonal goes with --save FILE")
    is_file = data is None and (is_matrix or (Path(target).exists() and not target.endswith(".py")))
    is_loaded = not is_file and (data is not None or names_code(target) or any(mark in target for mark in "()^*<>"))
    with supervised_run(as_json, _diagnosis_cut_short) if is_loaded else nullcontext():
        from mercer.api import diagnosing

        if is_loaded:
            loaded = load_target(target, parameters, budget=asked["budget"])
            found = diagnosing.diagnose(loaded.kernel, data, parameters=loaded.parameters, **asked)
        else:
            found = diagnosing.diagnose(target, parameters=parameters, **asked)
    with shown_after(found, as_json):
        if save is not None:
            found.save(save, keep_diagonal)
    exit_for(found)


def _diagnosis_cut_short(stuck: bool, detail: str) -> dict[str, Any]:
    return {"cause": "inconclusive" if stuck else "raised", "detail": detail}
