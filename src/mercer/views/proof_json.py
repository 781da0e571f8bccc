"""An answer of `prove` or `valid_range` as plain data."""

from dataclasses import asdict
from typing import Any

from mercer.formulas.printing import number_text
from mercer.validity.answers import Proved, Split
from mercer.validity.trusted.claims import RULES

VERSION = 1


def as_dict(answer: Proved | Split) -> dict[str, Any]:
    about = {"version": VERSION, "kernel": answer.name, "formula": answer.formula or None, "kind": answer.kind}
    about["obstacle"] = answer.obstacle or None
    about["white_noise_left_out"] = answer.has_white_noise
    if isinstance(answer, Split):
        parts = [
            {"verdict": each.verdict, "ends": list(map(number_text, each.ends)), "closed": list(each.closed)}
            for each in answer.stretches
        ]
        spans = {"valid": answer.valid, "invalid": answer.invalid, "unknown": answer.unknown}
        return {**about, "parameter": answer.parameter, **spans, "parts": parts}
    found = answer.counterexample
    return {
        **about,
        "verdict": answer.verdict,
        "dimensions": {"valid": answer.valid_dims, "invalid": answer.invalid_dims, "unknown": answer.unknown_dims},
        "steps": [{**asdict(step), "source": RULES[step.rule].source} for step in answer.steps],
        "counterexample": found
        and {
            "points": found.points.tolist(),
            "weights": found.weights.tolist(),
            "exact_points": [list(map(number_text, point)) for point in found.exact_points],
            "exact_weights": list(map(number_text, found.exact_weights)),
            "enclosure": found.enclosure,
        },
        "suggestion": answer.suggestion or None,
        "tried": list(answer.tried),
    }
