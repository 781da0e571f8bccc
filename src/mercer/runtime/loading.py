"""Import a user's Python file."""

import sys
from pathlib import Path
from types import ModuleType

from mercer import kernels
from mercer.errors import InputError
from mercer.runtime.calls import Functions, describe, quiet
from mercer.runtime.limits import TimedOut
from mercer.runtime.shelter import sheltered


def require_file(path: Path, kind: str = "a Python file") -> None:
    if not path.is_file():
        raise InputError(f"{path} is a folder, not {kind}" if path.is_dir() else f"{path} does not exist")


def load_file(path: Path) -> ModuleType:
    """Run the file afresh, as a module that can import its neighbours, and leave no `__pycache__` beside it."""
    require_file(path)
    file = sheltered(path)
    # A private name, since users call their files kernels.py or even random.py.
    module = ModuleType(f"_mercer_user_{path.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if (folder := str(file.parent)) not in sys.path:
        sys.path.append(folder)
    before = sys.dont_write_bytecode, sys.argv
    sys.dont_write_bytecode = True
    sys.argv = [str(path)]  # a top-level parse_args() must not see Mercer's arguments
    try:
        with quiet():
            exec(compile(path.read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))
    except (KeyboardInterrupt, TimedOut):
        raise
    except BaseException as error:
        raise InputError(f"{path} could not be imported: {describe(error)}") from None
    finally:
        sys.dont_write_bytecode, sys.argv = before
        # Hypothesis draws on the literals of every module listed there, so the file would change its own cases.
        sys.modules.pop(module.__name__, None)
    return module


def load_functions(path: Path | None) -> Functions:
    """What the file defines; with no file, the reference."""
    return vars(kernels if path is None else load_file(path))
