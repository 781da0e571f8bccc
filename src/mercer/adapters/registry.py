"""Which adapter serves an object.

A library is recognised by the modules of the object's classes, so none is imported unless the user already has.
"""

from importlib import import_module

from mercer.adapters.model import Adapter

# The package of a base class -> the module here that has its ADAPTER.
_BUILT_IN = {
    "sklearn.gaussian_process.": "for_sklearn",
    "gpytorch.kernels.": "for_gpytorch",
    "tinygp.kernels.": "for_tinygp",
    "george.kernels.": "for_george",
}


def adapter_for(cls: type) -> Adapter | None:
    for base in cls.__mro__:
        for package, module in _BUILT_IN.items():
            if f"{base.__module__}.".startswith(package):
                adapter: Adapter = import_module(f"mercer.adapters.{module}").ADAPTER
                return adapter
    return None
