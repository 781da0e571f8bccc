"""Tell a function that has not been written yet."""

from types import FunctionType


def is_stub(function: object) -> bool:
    """Whether it does nothing but raise NotImplementedError, as in a starter file."""
    return isinstance(function, FunctionType) and function.__code__.co_names == ("NotImplementedError",)
