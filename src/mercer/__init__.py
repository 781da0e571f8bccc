"""Mercer: a verification suite for kernel methods."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["InputError", "assert_valid_kernel", "check_kernel", "find_counterexample", "parametrize_with_checks"]

if TYPE_CHECKING:
    from mercer.api.checking import assert_valid_kernel, check_kernel, parametrize_with_checks
    from mercer.api.finding import find_counterexample
    from mercer.errors import InputError
else:

    def __getattr__(name: str) -> object:
        """Load a name on first use, so that `mercer --help` does not wait for NumPy."""
        if name not in __all__:
            raise AttributeError(f"module 'mercer' has no attribute {name!r}")
        homes = {"InputError": "mercer.errors", "find_counterexample": "mercer.api.finding"}
        return getattr(import_module(homes.get(name, "mercer.api.checking")), name)
