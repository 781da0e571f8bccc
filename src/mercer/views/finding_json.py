"""A finding as plain data."""

import math
from dataclasses import asdict
from typing import Any

from mercer.subject.domains.items import Items, as_json
from mercer.views.finding_model import Described
from mercer.views.finding_tables import positions
from mercer.views.finding_test import has_test, regression_test
from mercer.views.finding_text import advice


def as_dict(finding: Described) -> dict[str, Any]:
    weighted = bool(len(finding.weights))
    derivation = finding.argument if finding.answer is None else finding.answer
    return {
        "version": 1,
        "kernel": finding.subject.name,
        "kind": finding.kind,
        "outcome": finding.outcome.value,
        "found": finding.found,
        "proved": finding.proved,
        "domain": finding.domain.encode(),
        "invalid_from": finding.invalid_from,
        "points": as_json(finding.points) if isinstance(finding.domain, Items) else finding.points.tolist(),
        "rows": positions(finding),
        "outputs": list(finding.outputs) if finding.subject.outputs > 1 else None,
        "smallest": finding.smallest,
        "weights": finding.weights.tolist(),
        "gram": finding.gram.tolist(),
        "value": finding.value if weighted and math.isfinite(finding.value) else None,
        "noise": finding.noise if weighted and math.isfinite(finding.noise) else None,
        "guard": finding.guard or None,
        "imprecise": finding.imprecise,
        "enclosure": finding.enclosure or None,
        "detail": finding.detail or None,
        "advice": advice(finding),
        "regression_test": regression_test(finding) if has_test(finding) else None,
        "derivation": None if derivation is None else derivation.as_dict(),
        "seed": int(finding.seed),
        "effort": asdict(finding.effort),
    }
