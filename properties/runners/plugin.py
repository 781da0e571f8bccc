"""Collect claims/ and contracts/ as tests. Loaded by the project's conftest.py, never by installing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

import hypothesis
import numpy as np
import pytest
from hypothesis import HealthCheck, Phase

from mercer.errors import InputError
from mercer.runtime.calls import Call, Functions, perform, quiet
from mercer.runtime.loading import load_functions
from mercer.runtime.shelter import Shelter

from ..bounds import eigenvalues, rounding
from ..catalogue import EXTRAS
from ..contracts.reducing import reduce_failure
from ..declaring import Group
from ..domain import OPTIONAL
from ..edges import EDGES, edges_of_calls
from ..model import Case, Experiment, Failure, Property, evaluate
from .cases import THOROUGH_EXAMPLES, Profile, smallest_witness
from .wording import explain

REDUCE_ATTEMPTS = 1500
RELOAD_ATTEMPTS = 60  # each of these imports the file again


class Implementation:
    """Functions that can be loaded afresh, which tells a wrong value from one left over from earlier calls."""

    def __init__(self, load: Callable[[], Functions]) -> None:
        self._load = load
        self.reload()

    def reload(self) -> None:
        self.functions = self._load()

    def lacks(self, prop: Property) -> tuple[str, ...]:
        return tuple(name for name in prop.needs if not callable(self.functions.get(name)))

    def attempt(self, prop: Property, case: Case, *, afresh: bool = False) -> Failure | None:
        if afresh:
            self.reload()
        return self.run(prop, prop.design(**case))

    def run(self, prop: Property, experiment: Experiment) -> Failure | None:
        return evaluate(prop, experiment, perform(self.functions, experiment.calls))


def smallest_failure(prop: Property, implementation: Implementation, case: Case, failure: Failure) -> Failure:
    """The simplest failure that a fresh process would see too."""
    reduced, _ = reduce_failure(prop, case, failure, lambda case: implementation.attempt(prop, case), REDUCE_ATTEMPTS)

    def afresh(case: Case) -> Failure | None:
        return implementation.attempt(prop, case, afresh=True)

    if confirmed := afresh(reduced):
        return confirmed
    if confirmed := afresh(case):
        return reduce_failure(prop, case, confirmed, afresh, RELOAD_ATTEMPTS)[1]
    message = f"{failure.message}. It is right when this call comes first, so it keeps something from earlier calls"
    return replace(failure, kind="history", message=message)


def regions(case: Case, calls: Sequence[Call]) -> Iterator[str]:
    if not calls:
        return
    yield from [f"edge: {EDGES[edge]}" for edge in edges_of_calls(calls)] or ["ordinary"]
    arguments = dict(zip(calls[0].names, calls[0].args, strict=True))
    if (features := case.get("Phi", case.get("X"))) is not None:
        n, width = features.shape
        if n == width:
            yield "n = D"
        else:
            yield "n < D" if n < width else "n > D"
    if (points := arguments.get("X")) is not None and len({row.tobytes() for row in points}) < len(points):
        yield "repeated points"
    if "K" in arguments or calls[0].function == "pca_fit":
        name, matrix = ("K", arguments["K"]) if "K" in arguments else ("XᵀX", arguments["X"].T @ arguments["X"])
        values = eigenvalues(matrix)
        noise = rounding(len(values)) * np.abs(values).max()
        nonzero = values[np.abs(values) > noise]
        if len(nonzero) < len(values):
            yield f"rank-deficient {name}"
        if (np.diff(nonzero) <= noise).any():
            yield "tied eigenvalues"


class Falsified(AssertionError):
    """A property failed on a case."""

    def __init__(self, prop: Property, case: Case, failure: Failure, module: str) -> None:
        super().__init__(f"{prop.statement}\n{explain(failure, module)}")
        self.case, self.failure = case, failure


def as_test(prop: Property, module: str, profile: Profile, seed: int | None) -> Callable[..., None]:
    """A test that takes an `implementation`, which `module` names. Hypothesis's current profile sets the rest."""

    def test(implementation: Implementation, case: Case) -> None:
        if prop.is_witness and not prop.is_witness(case):
            hypothesis.event("not a witness")  # "there exists" says nothing about this case
            return
        with quiet():
            experiment = prop.design(**case)
            failure = implementation.run(prop, experiment)
            reached = list(regions(case, experiment.calls))
        for region in reached:
            hypothesis.event(region)
        if failure:
            raise Falsified(prop, case, failure, module)

    test.__name__ = test.__qualname__ = prop.name.replace(".", "_")
    # The example database is keyed by a test's source. Hypothesis tells parametrised tests apart in this way too.
    vars(test)["_hypothesis_internal_add_digest"] = prop.name.encode()
    test.__doc__ = prop.statement
    given = hypothesis.given(case=prop.strategy)(test)
    witnesses = [smallest_witness(prop, seed or 0)] if prop.is_witness else []
    for corner in reversed([*witnesses, *prop.corners()]):
        given = hypothesis.example(case=corner)(given)
    current = hypothesis.settings()
    given = hypothesis.settings(
        max_examples=THOROUGH_EXAMPLES if profile == "thorough" else current.max_examples,
        phases=set(current.phases) - {Phase.explain},  # it would point at the judge
        deadline=None,  # slow code is not wrong code
        suppress_health_check={*current.suppress_health_check, HealthCheck.too_slow},
        report_multiple_bugs=False,  # or a wrong formula would be run on every corner
    )(given)
    return given if seed is None else hypothesis.seed(seed)(given)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mercer")
    group.addoption("--impl", metavar="FILE", help="check this file in place of the reference")
    group.addoption("--profile", choices=get_args(Profile), default="quick", help="thorough: 5,000 examples a property")
    group.addoption("--seed", type=int, help="for the generated examples; without it, Hypothesis chooses")
    group.addoption("--optional", action="store_true", help="check FILE's random features, Nyström and kernel PCA too")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "PropertyFile | None":
    is_ours = file_path.match("properties/claims/claim*.py") or file_path.match("properties/contracts/*.py")
    return PropertyFile.from_parent(parent, path=file_path) if is_ours else None


@pytest.fixture(scope="session")
def implementation(pytestconfig: pytest.Config) -> Implementation:
    file = pytestconfig.getoption("impl")
    try:
        return _Sheltered(Path(file).absolute()) if file else Implementation(partial(load_functions, None))
    except InputError as error:
        pytest.exit(str(error), returncode=2)


class _Sheltered(Implementation):
    """Only the file's code is sheltered, since Hypothesis keeps its database in the real folder."""

    def __init__(self, file: Path) -> None:
        self._folder = Path.cwd()
        super().__init__(partial(load_functions, file))

    def reload(self) -> None:
        self._shelter = Shelter()
        with self._shelter.at(self._folder):
            super().reload()

    def run(self, prop: Property, experiment: Experiment) -> Failure | None:
        with self._shelter.at(self._folder):
            return super().run(prop, experiment)


class PropertyFile(pytest.File):
    """Each property that a file declares is a test."""

    def collect(self) -> Iterator["PropertyTest"]:
        module = import_module(f"mercer.properties.{self.path.parent.name}.{self.path.stem}")
        held = (each for value in vars(module).values() for each in (value if type(value) is tuple else [value]))
        for group in {each.name: each for each in held if isinstance(each, Group)}.values():
            yield from (PropertyTest.from_parent(self, name=prop.name, prop=prop) for prop in group.properties)


class PropertyTest(pytest.Function):
    def __init__(self, *, prop: Property, parent: PropertyFile, **options: Any) -> None:
        option = parent.config.getoption
        self._prop = prop
        self._target = option("impl") or "mercer.kernels"
        super().__init__(
            parent=parent, callobj=as_test(prop, self._target, option("profile"), option("seed")), **options
        )
        if option("impl") and prop.group in EXTRAS and not (prop.group in OPTIONAL and option("optional")):
            self.add_marker(
                pytest.mark.skip("not required of a student's file; --optional adds the optional functions")
            )

    def runtest(self) -> None:
        code: Any = self.funcargs["implementation"]
        if missing := code.lacks(self._prop):
            pytest.fail(f"not implemented: {', '.join(missing)}", pytrace=False)
        try:
            super().runtest()
        except Falsified as found:  # Hypothesis does not shrink a corner
            with quiet():
                failure = smallest_failure(self._prop, code, found.case, found.failure)
            found.args = Falsified(self._prop, found.case, failure, self._target).args
            raise

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        """The message and Hypothesis's notes, without a traceback through the machinery."""
        if not isinstance(excinfo.value, Falsified):
            return super().repr_failure(excinfo)
        return "\n".join([str(excinfo.value), *getattr(excinfo.value, "__notes__", ())])

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
