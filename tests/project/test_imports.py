"""No module imports itself through others, counting imports inside functions and for type checkers."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("mercer", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_there_is_no_cycle(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)


def test_a_cycle_would_be_seen(imports):
    assert "mercer.kernels" in imports
    with pytest.raises(CycleError):
        TopologicalSorter(imports | {"mercer.errors": {"mercer.cli.main"}}).prepare()
