"""Mercer: a verification suite for kernel methods."""

from importlib import import_module
from typing import TYPE_CHECKING

from mercer.errors import InputError

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "assert_valid_kernel",
    "check_kernel",
    "find_counterexample",
    "parametrize_with_checks",
]
_HOMES = {
    "assert_valid_kernel": "api.checking",
    "check_kernel": "api.checking",
    "find_counterexample": "api.finding",
    "parametrize_with_checks": "api.checking",
}
_MODULES = ("kernels",)

if TYPE_CHECKING:
    from mercer.api.checking import assert_valid_kernel, check_kernel, parametrize_with_checks
    from mercer.api.finding import find_counterexample
else:

    def __getattr__(name: str) -> object:
        """Load a name on first use, so that `mercer --help` does not wait for NumPy."""
        if name in _MODULES:
            return import_module(f"mercer.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'mercer' has no attribute {name!r}")
        return getattr(import_module(f"mercer.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
