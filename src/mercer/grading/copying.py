"""Notice functions that were copied from `mercer.kernels`, which every student can read.

Code is compared as runs of tokens, so renaming variables or changing comments and layout hides nothing.
"""

import keyword
import re
from collections import Counter, defaultdict
from functools import cache

from mercer.installation import package_folders

RUN_LENGTH = 10  # tokens; shorter runs recur in any NumPy code
SHARE = 0.5  # of a function's runs, which marks a copy that has been trimmed
ENOUGH_RUNS = 40  # about four lines; the textbook's own way to write a function can share fewer

_TOKEN = re.compile(r'''#.*|"""[\s\S]*?"""|\.?\w+|[^\w\s]''')
_FUNCTION = re.compile(r"^def (\w+)\([\s\S]*?:\n((?:(?: .*)?\n)+)", re.MULTILINE)
_USES_PRIVATE_PARTS = re.compile(r"\b(arguments|distances)\.")  # then nobody writes the whole of it by chance
_KEYWORDS = frozenset(keyword.kwlist)


def copied_functions(source: str) -> list[str]:
    """The names of the reference's functions that this source holds."""
    owners, needed = _reference()
    shared = Counter(name for run in _runs(source) & owners.keys() for name in owners[run])
    return sorted(name for name, count in shared.items() if count >= needed[name])


@cache
def _reference() -> tuple[dict[tuple[str, ...], list[str]], dict[str, float]]:
    """The functions that have each run, and how many of a function's runs make a copy."""
    owners, needed = defaultdict(list), {}
    for file in package_folders()["mercer/kernels"].glob("*.py"):
        for name, body in _FUNCTION.findall(file.read_text(encoding="utf-8")):
            runs = _runs(body)
            for run in runs:
                owners[run].append(name)
            most = max(SHARE * len(runs), ENOUGH_RUNS)
            needed[name] = min(most, len(runs)) if _USES_PRIVATE_PARTS.search(body) else most
    return dict(owners), needed


def _runs(source: str) -> set[tuple[str, ...]]:
    words = (token for token in _TOKEN.findall(source) if not token.startswith(("#", '"""')))
    tokens = ["_" if word.isidentifier() and word not in _KEYWORDS else word.replace("'", '"') for word in words]
    return set(zip(*(tokens[start:] for start in range(RUN_LENGTH)), strict=False))
