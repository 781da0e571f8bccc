"""Find a submission's lines in a gradebook. A number alone is never enough when the name disagrees."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from mercer.grading.results import Row

Column = Mapping[int, str]  # the cell in each line

_MAX_WORDS = 10  # of a name
_SHORTEST_PART = 3  # letters that may stand for a whole name: a team called B is not Student B


class NoMatch(Exception):
    """The message follows the student's ID."""


@dataclass(frozen=True)
class Register:
    """Who is who in a sheet."""

    system: str
    ids: Mapping[str, Sequence[int]]  # the lines on which each of the system's IDs stands
    logins: Mapping[str, Sequence[int]]  # for submissions named after a login, an address or a student number
    names: Column
    teams: Sequence[Column] = ()  # the columns that may name each student's team
    knows_teams: bool = False  # its heading says so, where a translated one cannot
    anonymous: str = ""  # what the download calls everyone when marking is anonymous

    def lines_of(self, row: Row) -> Sequence[int]:
        """One line, or one for each member of a team."""
        # Never by another system's number, which may be someone else's.
        own = self.ids.get(row.system_id, ()) if row.system == self.system else self.logins.get(row.id.casefold(), ())
        is_anonymous = squashed(row.name) == squashed(self.anonymous)
        is_numbered = (row.system == self.system or row.id.isdigit()) and not is_anonymous
        agreeing = [line for line in own if not is_numbered or _names_agree(row.name, self.names[line])]
        # Moodle numbers teams and participants apart, so a team's number is usually also some student's.
        if (self.knows_teams or not agreeing) and (team := self._members(row.name or row.id)):
            if row.system == "canvas" and own and set(own).isdisjoint(team):  # a group's files bear a member's number
                raise NoMatch(
                    f"was handed in by {self.names[own[0]]}, who is not in that group: is it the right roster?"
                )
            return team
        if len(own) > 1:
            raise NoMatch("matches several lines")
        if own and not agreeing:
            advice = " Then pass --groups" * (self.system == "canvas" and not self.knows_teams)
            raise NoMatch(f"has the number of {self.names[own[0]]}, but another name: is it a group's?{advice}")
        if not own:
            raise NoMatch("is not in the sheet")
        return own

    def _members(self, team: str) -> list[int]:
        key = squashed(team)
        alike = [(line, cell) for each in self.teams for line, cell in each.items() if key and squashed(cell) == key]
        if len({cell for _, cell in alike}) > 1 and not (alike := [each for each in alike if each[1] == team]):
            raise NoMatch("matches several teams")
        return sorted({line for line, _ in alike})


def index(columns: Sequence[Column]) -> dict[str, list[int]]:
    """The lines on which each value stands. An address also stands for its login."""
    lines: dict[str, set[int]] = defaultdict(set)
    for column in columns:
        for line, cell in column.items():
            for key in {cell, cell.partition("@")[0]} - {""}:
                lines[key.casefold()].add(line)
    return {key: sorted(found) for key, found in lines.items()}


def _names_agree(first: str, second: str) -> bool:
    """Whether one is made of the other's words, in any order: downloads drop spaces and put the surname first."""
    one, other = _words(first), _words(second)
    if 0 < min(len("".join(one)), len("".join(other))) < _SHORTEST_PART:
        return sorted("".join(one)) == sorted("".join(other))
    return _is_made_of("".join(one), other[:_MAX_WORDS]) or _is_made_of("".join(other), one[:_MAX_WORDS])


def _is_made_of(text: str, words: list[str]) -> bool:
    starts = {word: index for index, word in enumerate(words) if text.startswith(word)}
    return not text or any(_is_made_of(text[len(word) :], words[:i] + words[i + 1 :]) for word, i in starts.items())


def _words(name: str) -> list[str]:
    """Without case, accents or punctuation. Moodle leaves "amp;" of an ampersand in a file's name."""
    letters = (each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", "".join(letters).replace("amp;", ""))


@cache
def squashed(name: str) -> str:
    return "".join(_words(name))
