"""The options and the fixture of `pytest properties`. Loaded by the project's conftest.py, never by installing."""

from functools import partial
from pathlib import Path
from typing import get_args

import pytest

from mercer.errors import InputError
from mercer.runtime.loading import load_functions

from ..running import Implementation
from .cases import Profile


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mercer")
    group.addoption("--impl", metavar="FILE", help="check this file in place of the reference")
    group.addoption("--profile", choices=get_args(Profile), default="quick", help="thorough: 5,000 examples a property")
    group.addoption("--seed", type=int, default=0, help="for the generated examples")
    group.addoption("--optional", action="store_true", help="check FILE's random features, Nyström and kernel PCA too")


@pytest.fixture(scope="session")
def implementation(pytestconfig: pytest.Config) -> Implementation:
    file = pytestconfig.getoption("impl")
    try:
        return Implementation(partial(load_functions, Path(file).absolute() if file else None))
    except InputError as error:
        pytest.exit(str(error), returncode=2)
