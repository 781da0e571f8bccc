"""Every property of the lecture, in the order of a report."""

from collections.abc import Collection

from mercer.properties.approximations import APPROXIMATIONS
from mercer.properties.claims import CLAIMS
from mercer.properties.contracts import CONTRACTS
from mercer.properties.conventions import Conventions
from mercer.properties.model import Property

TITLES = {claim.name: claim.title for claim in CLAIMS}


def everything(optional: Collection[str] = ()) -> tuple[Property, ...]:
    """The contracts, those of the named optional functions, and the claims."""
    groups = (*CONTRACTS, *(group for group in APPROXIMATIONS if group.name in optional), *CLAIMS)
    return tuple(prop for group in groups for prop in group.properties)


def lecture(conventions: Conventions | None = None, optional: Collection[str] = ()) -> tuple[Property, ...]:
    """The properties that test a student's code, written in the course's conventions."""
    return tuple(map((conventions or Conventions()).translate, (prop for prop in everything(optional) if prop.needs)))
