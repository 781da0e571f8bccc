"""What a source defines, from its text alone: outside the sandbox, a submission is searched but never parsed."""

import re
from collections import defaultdict
from functools import cached_property

MAX_LINES = 80  # of a definition that is shown
MAX_CHARACTERS = 6000

_START = re.compile(r"([ \t]*)(?:(def|class)[ \t]+(\w+)|(\w+)(?:\[[^\]\n]{0,80}\]|[ \t]*:[^=\n]{0,80})?[ \t]*=(?!=))")
_RENAMING = re.compile(r"\b(\w+)[ \t]+as[ \t]+(\w+)")
_QUOTES = re.compile("\"\"\"|'''")
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([\w\s,]{0,2000}\)|[\w., \t]+)", re.MULTILINE)
_DOTTED = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*")
_PROSE = re.compile(r"#.*|(\"\"\"|''')[\s\S]{0,6000}?\1")
# A definition that only passes an argument on, and perhaps picks from the result; or another name for a function.
_ONE_CALL = re.compile(
    r"(?:def \w+ ?\(.*\).*:\s*(?:return |\w+(?:, ?\w+)* ?= ?)|\w+ ?= ?(?:lambda[^:\n]*: ?)?)"
    r"(?:float\()?([\w.]+)(?:\([\w.=]*[,)].*(?:\n\s*return .*)?)?"
)
_LONGEST_CALL = 400  # characters
_LONGEST = 2000  # lines: so that text made of nested definitions still takes little time


class Definitions:
    def __init__(self, source: str) -> None:
        self._source = source
        self._lines = source.split("\n")

    @cached_property
    def _starts(self) -> dict[str, list[tuple[int, int, bool]]]:
        """For each name: the indentation and the line of each statement that defines it, and whether by `def`."""
        starts = defaultdict(list)
        for number, line in enumerate(self._lines):
            if (found := _START.match(line)) and (found[2] or not found[1]):
                starts[found[3] or found[4]].append((len(found[1]), number, bool(found[2])))
        return dict(starts)

    @property
    def functions(self) -> tuple[str, ...]:
        """The names of functions and classes, and of whatever is assigned a lambda or a partial."""
        return tuple(name for name, starts in self._starts.items() if any(self._is_function(*each) for each in starts))

    def _is_function(self, depth: int, number: int, by_def: bool) -> bool:
        return by_def or re.search(r"\b(lambda|partial)\b", self._lines[number]) is not None

    def text(self, name: str) -> str:
        """The last of the outermost definitions, cut short if it is very long."""
        if not (starts := self._starts.get(name)):
            return ""
        depth, number, _ = max(starts, key=lambda start: (self._is_function(*start), -start[0], start[1]))
        lines = [line[depth:] if line[:depth].isspace() else line for line in self._block(depth, number)]
        shown = "\n".join(lines[:MAX_LINES])[:MAX_CHARACTERS]
        return shown if shown == "\n".join(lines) else f"{shown}\n…"

    def may_call(self, name: str, helper: str) -> bool:
        """Whether the helper is mentioned in this definition, or in one that it mentions. It errs towards yes."""
        if name not in self._starts:
            return True
        reached = {name}
        pending = [name]
        while pending and helper not in reached:
            found = self._mentions.get(pending.pop(), set()) - reached
            reached |= found
            pending += found
        return helper in reached

    def handed_to(self, name: str) -> str | None:
        """The full name of what does all of this function's work in one call, if that is imported."""
        if name not in self._starts:
            return self._imported.get(name)
        code = _IMPORT.sub("", _PROSE.sub("", self.text(name)))
        lines = "\n".join(line.rstrip() for line in code.split("\n") if line.strip())
        found = _ONE_CALL.fullmatch(re.sub(r"([(,])\n\s*|\n\s*(?=\))", r"\1", lines)[:_LONGEST_CALL])
        return self._in_full(found[1]) if found else None

    @property
    def library_names(self) -> set[str]:
        """In full, each imported name that the code uses."""
        return set(filter(None, map(self._in_full, _DOTTED.findall(_PROSE.sub("", self._source)))))

    def _in_full(self, dotted: str) -> str | None:
        first, dot, rest = dotted.partition(".")
        is_imported = first in self._imported and first not in self._starts
        return self._imported[first] + dot + rest if is_imported else None

    @cached_property
    def _imported(self) -> dict[str, str]:
        """What each name that an import binds stands for."""
        imported = {}
        for home, names in _IMPORT.findall(self._source):
            for words in filter(None, (each.split() for each in names.strip("()").split(","))):
                if home:
                    imported[words[-1]] = f"{home}.{words[0]}"
                elif words[1:]:
                    imported[words[-1]] = words[0]
                else:
                    package = words[0].partition(".")[0]
                    imported[package] = package
        return imported

    @cached_property
    def _mentions(self) -> dict[str, set[str]]:
        mentions = defaultdict(set)
        for old, new in _RENAMING.findall(self._source):
            mentions[new].add(old)
        for name, starts in self._starts.items():
            for depth, number, _ in starts:
                mentions[name].update(re.findall(r"\w+", "\n".join(self._block(depth, number))))
        return dict(mentions)

    def _block(self, depth: int, number: int) -> list[str]:
        """The line, and those that continue it or are indented beneath it."""
        end = number + 1
        in_string = len(_QUOTES.findall(self._lines[number])) % 2
        for position in range(number + 1, min(number + _LONGEST, len(self._lines))):
            line = self._lines[position]
            code = line.lstrip()
            if in_string or (code and (len(line) - len(code) > depth or code[0] in ")]}")):
                end = position + 1
                in_string = (in_string + len(_QUOTES.findall(line))) % 2
            elif code and code[0] != "#":
                break
        return self._lines[number:end]
