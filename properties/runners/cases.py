"""The cases of a property as a list that can be kept, for runs that must all see the same ones."""

import pickle
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from mercer.errors import InputError
from mercer.runtime.hypothesis_driver import falsify
from mercer.runtime.plain_data import count_numbers, encode_case

from ..model import Case, Property

Profile = Literal["quick", "thorough"]
Drawn = Mapping[str, Sequence[Case]]  # what `drawn_cases` gave, by the name of the property

THOROUGH_EXAMPLES = 5000
WITNESS_EXAMPLES = 2000  # the search stops at the first witness, which takes a few examples
# After ten cases Hypothesis spends most of its draws on small changes to earlier ones. That suits a long run, but a
# short one finds more with cases that are all new.
BATCH = 10
MOST_DRAWS = 40  # for each case wanted, since a narrowed domain turns many away
HOPELESS = 15  # batches with no case admitted: the property's fixed arguments lie outside the domain


def batches(prop: Property, profile: Profile, seed: int) -> Iterator[tuple[int, int]]:
    """The length and the seed of each run of Hypothesis that the drawn cases may come from, in order."""
    if profile == "thorough":
        return iter([(THOROUGH_EXAMPLES, seed)])
    seeds = random.Random(f"{seed} {prop.group} {prop.statement}")  # so that properties do not repeat each other
    return ((BATCH, seeds.getrandbits(64)) for _ in range(MOST_DRAWS * prop.examples // BATCH))


def cases_for(prop: Property, seed: int, drawn: Sequence[Case] | None = None) -> list[Case]:
    """The cases that `verify` and `grade` try with this seed. All must pass. `drawn` spares drawing them again."""
    cases = [*corner_cases(prop), *(drawn or drawn_cases(prop, seed))]
    if prop.checks_values and not cases:
        raise InputError(f"the domain is so narrow that {prop.group} has no case left, beside any that are public")
    return cases


def corner_cases(prop: Property) -> list[Case]:
    return list(filter(prop.admits, prop.corners())) if prop.admits else list(prop.corners())


def drawn_cases(prop: Property, seed: int, profile: Profile = "quick") -> list[Case]:
    """Distinct cases from Hypothesis; for an existential property, the smallest witness alone."""
    admits = prop.admits or (lambda case: True)
    if prop.is_witness:
        return list(filter(admits, [smallest_witness(prop, seed)]))
    wanted = THOROUGH_EXAMPLES if profile == "thorough" else prop.examples
    drawn = {}

    def has_enough(case: Case) -> bool | None:
        if admits(case):
            drawn[pickle.dumps(case)] = case
        return len(drawn) >= wanted or None

    for number, (examples, own_seed) in enumerate(batches(prop, profile, seed)):
        if number == HOPELESS and not drawn:
            break
        if falsify(prop.strategy, has_enough, examples=examples, seed=own_seed, shrink_attempts=0):
            break
    return list(drawn.values())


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
