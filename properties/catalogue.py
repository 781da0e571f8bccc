"""Every property of the lecture, in the order of a report."""

from collections.abc import Collection

from .claims import CLAIMS
from .contracts.approximations import APPROXIMATIONS
from .contracts.lecture import CONTRACTS
from .contracts.reference import REFERENCE
from .model import Property

TITLES = {claim.name: claim.title for claim in CLAIMS}
EXTRAS = tuple(group.name for group in (*APPROXIMATIONS, REFERENCE))  # all run on the reference


def everything(optional: Collection[str] = ()) -> tuple[Property, ...]:
    """The contracts, the named extras, and the claims."""
    groups = (*CONTRACTS, *(group for group in (*APPROXIMATIONS, REFERENCE) if group.name in optional), *CLAIMS)
    return tuple(prop for group in groups for prop in group.properties)


def lecture(optional: Collection[str] = ()) -> tuple[Property, ...]:
    """The properties that test a student's code."""
    return tuple(prop for prop in everything(optional) if prop.needs)
