"""The lecture's contracts and claims as pytest tests: `pytest properties [--impl FILE] [--profile thorough]`."""

import pytest

from mercer.properties.catalogue import EXTRAS, everything
from mercer.properties.model import Property
from mercer.properties.runners.wording import explain
from mercer.properties.running import Implementation, run_property
from mercer.properties.signatures import OPTIONAL


@pytest.mark.parametrize("prop", everything(EXTRAS), ids=lambda prop: prop.name)
def test_lecture(prop: Property, implementation: Implementation, pytestconfig: pytest.Config) -> None:
    file = pytestconfig.getoption("impl")
    if file and prop.group in EXTRAS and not (prop.group in OPTIONAL and pytestconfig.getoption("optional")):
        pytest.skip("not required of a student's file; --optional adds the optional functions")
    verdict = run_property(prop, implementation, pytestconfig.getoption("profile"), pytestconfig.getoption("seed"))
    if verdict.missing:
        pytest.fail(f"not implemented: {', '.join(verdict.missing)}", pytrace=False)
    if verdict.failure:
        pytest.fail(f"{prop.statement}\n{explain(verdict.failure, file or 'mercer.kernels')}", pytrace=False)
