"""Mercer: a verification suite for kernel methods."""

from importlib import import_module
from typing import TYPE_CHECKING

from mercer.errors import InputError
from mercer.installation import VERSION

__version__ = VERSION
__all__ = [
    "InputError",
    "assert_valid_estimator",
    "assert_valid_kernel",
    "check_estimator",
    "check_kernel",
    "diagnose",
    "find_counterexample",
    "parametrize_with_checks",
    "prove",
    "register_adapter",
    "register_check",
    "valid_range",
    "verify",
]
_HOMES = {
    "assert_valid_estimator": "api.checking",
    "assert_valid_kernel": "api.checking",
    "check_estimator": "api.checking",
    "check_kernel": "api.checking",
    "diagnose": "api.diagnosing",
    "find_counterexample": "api.finding",
    "parametrize_with_checks": "api.checking",
    "prove": "api.proving",
    "register_adapter": "subject.libraries.registry",
    "register_check": "api.checking",
    "valid_range": "api.proving",
    "verify": "api.verifying",
}
_MODULES = ("kernels", "strategies")

if TYPE_CHECKING:
    from mercer.api.checking import (
        assert_valid_estimator,
        assert_valid_kernel,
        check_estimator,
        check_kernel,
        parametrize_with_checks,
        register_check,
    )
    from mercer.api.diagnosing import diagnose
    from mercer.api.finding import find_counterexample
    from mercer.api.proving import prove, valid_range
    from mercer.api.verifying import verify
    from mercer.subject.libraries.registry import register_adapter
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
