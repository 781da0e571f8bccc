"""A finding as plain data."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from mercer.counterexamples.certificate import bounds_of
from mercer.domains import Rows

if TYPE_CHECKING:
    from mercer.api.finding import Finding


def as_dict(finding: "Finding") -> dict[str, Any]:
    domain, weighted = finding.domain, bool(len(finding.weights))
    return {
        "version": 1,
        "kernel": finding.subject.name,
        "outcome": finding.outcome.value,
        "found": finding.found,
        "proved": finding.proved,
        "domain": {"kind": type(domain).__name__.lower(), "dim": domain.dim, **bounds_of(domain)},
        "points": finding.points.tolist(),
        "rows": list(domain.positions(finding.points)) if isinstance(domain, Rows) else None,
        "weights": finding.weights.tolist(),
        "gram": finding.gram.tolist(),
        "value": finding.value if weighted else None,
        "noise": finding.noise if weighted else None,
        "enclosure": finding.enclosure or None,
        "detail": finding.detail or None,
        "regression_test": finding.regression_test() if finding.faulty else None,
        "seed": int(finding.seed),
        "effort": asdict(finding.effort),
    }
