"""Mercer: a verification suite for kernel methods."""

from importlib import import_module

# Loaded on first use, so that `mercer --help` does not wait for NumPy.
_HOMES = {
    "InputError": "mercer.kernels.errors",
    "assert_valid_kernel": "mercer.checking",
    "check_kernel": "mercer.checking",
    "find_counterexample": "mercer.finding",
    "parametrize_with_checks": "mercer.checking",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'mercer' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
