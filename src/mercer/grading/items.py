"""What earns points: a function, a scenario or a claim."""

from dataclasses import dataclass

from mercer.grading.added.reading import Added
from mercer.properties.forms import Form
from mercer.properties.model import Property
from mercer.properties.signatures import Signature
from mercer.status import Status


@dataclass(frozen=True)
class Item:
    """It earns its points when all of its properties hold."""

    name: str  # as the students know it, or "claim 6"
    title: str
    points: float
    properties: tuple[Property, ...]
    edge_share: float
    needs: tuple[str, ...]  # the functions and classes that it calls
    defines: tuple[str, ...] = ()  # those among them that it is the mark for
    tests: tuple[str, ...] = ()  # of a claim: the items whose functions it calls
    tools: tuple[str, ...] = ()  # those of them that follow-through may replace in the claim's own calls
    signature: Signature | None = None  # a claim has none
    form: Form | None = None  # of a function from the lecture
    added: Added | None = None  # of one that the course adds

    @property
    def is_claim(self) -> bool:
        return self.signature is None

    @property
    def subjects(self) -> tuple[str, ...]:
        """The items that a claim is about, and earns nothing without."""
        return tuple(name for name in self.tests if name not in self.tools)

    @property
    def parts(self) -> tuple[str, ...]:
        """What it is the mark for, as finely as that is known: of a class, the methods such as "GP.predict"."""
        methods = self.added.usage.methods if self.added else {}
        own = (name for name, answers in methods.items() if answers and name.partition(".")[0] in self.defines)
        return tuple(own) or self.defines

    def earned(self, status: Status) -> float | None:
        share = {"passed": 1.0, "edge_only": self.edge_share}.get(status, 0.0)
        return None if status == "not_graded" else round(self.points * share, 6)
