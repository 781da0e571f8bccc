"""The cases of a property as a list that can be kept, for runs that must all see the same ones."""

import pickle
import random
from collections.abc import Callable
from typing import Literal

from mercer.errors import InputError
from mercer.runtime.drawing import fresh_values
from mercer.runtime.hypothesis_driver import falsify
from mercer.runtime.plain_data import count_numbers, encode_case

from ..model import Case, Property

Profile = Literal["quick", "thorough"]

THOROUGH_EXAMPLES = 5000
WITNESS_EXAMPLES = 2000  # the search stops at the first witness, which takes a few examples
# After ten cases Hypothesis spends most of its draws on small changes to earlier ones. That suits a long run, but a
# short one finds more with cases that are all new.
BATCH = 10
MOST_DRAWS = 40  # for each case wanted, since a narrowed domain turns many away
HOPELESS = 15  # batches with no case admitted: the property's fixed arguments lie outside the domain


def cases_for(prop: Property, seed: int) -> list[Case]:
    """The cases that `verify` and `grade` try with this seed. All must pass."""
    cases = [*corner_cases(prop), *drawn_cases(prop, seed)]
    if prop.checks_values and not cases:
        raise InputError(f"the domain is so narrow that {prop.group} has no case left, beside any that are public")
    return cases


def corner_cases(prop: Property) -> list[Case]:
    return list(filter(prop.admits, prop.corners())) if prop.admits else list(prop.corners())


def drawn_cases(prop: Property, seed: int) -> list[Case]:
    """Distinct cases from the property's strategy; for an existential property, the smallest witness alone."""
    admits = prop.admits or (lambda case: True)
    if prop.is_witness:
        return list(filter(admits, [smallest_witness(prop, seed)]))
    rng = random.Random(f"{seed} {prop.group} {prop.statement}")  # so that properties do not repeat each other
    drawn = {}

    def has_enough(case: Case) -> bool | None:
        if admits(case):
            drawn[pickle.dumps(case)] = case
        return len(drawn) >= prop.examples or None

    for number in range(MOST_DRAWS * prop.examples // BATCH):
        if (number == HOPELESS and not drawn) or _draw_batch(prop, rng, has_enough):
            break
    return list(drawn.values())


def _draw_batch(prop: Property, rng: random.Random, has_enough: Callable[[Case], bool | None]) -> bool | None:
    """The lecture's strategies reach the edges by themselves. Others need the far slower engine."""
    if prop.lecture_calls is None:
        return falsify(prop.strategy, has_enough, examples=BATCH, seed=rng.getrandbits(64), shrink_attempts=0)
    return any(map(has_enough, fresh_values(prop.strategy, rng, BATCH)))


def smallest_witness(prop: Property, seed: int) -> Case:
    """The smallest case that Hypothesis finds on which an existential property holds for the reference."""

    def if_witness(case: Case) -> Case | None:
        return case if prop.is_witness and prop.is_witness(case) else None

    if (witness := falsify(prop.strategy, if_witness, examples=WITNESS_EXAMPLES, seed=seed)) is None:
        raise InputError(f"Hypothesis found no witness for {prop.name} with seed {seed}")
    return witness


def size(case: Case) -> tuple[int, int]:
    """Orders cases from the easiest to read: by how many numbers they hold, then by the length of those."""
    numbers = count_numbers(case)
    return numbers, len(repr(encode_case(case))) if numbers <= 64 else 0
