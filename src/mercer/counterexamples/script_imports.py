"""The imports that a generated script or test needs."""

_IMPORTS = {
    "np.": "import numpy as np",
    "torch.": "import torch",
    "Fraction(": "from fractions import Fraction",
    "adapt(": "from mercer.counterexamples.adapters import adapt",
    "parse_formula(": "from mercer.counterexamples.formula import parse_formula",
    "replay(items": "from mercer.strategies import replay",
}


def imports_for(source: str) -> list[str]:
    return [line for use, line in _IMPORTS.items() if use in source]
