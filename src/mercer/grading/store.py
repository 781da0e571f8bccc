"""The results folder. Each file appears whole or not at all, so an interrupted run leaves only finished work."""

import contextlib
import fcntl
import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mercer.errors import InputError
from mercer.grading.intake.members import OUTPUTS, STATE_FOLDER
from mercer.grading.results import Marking
from mercer.writing import remove_partial_files, writing

_MARKING = TypeAdapter(Marking)


def page_names(ids: Sequence[str]) -> list[str]:
    """A path inside the results folder for each student, distinct even where file names ignore case."""
    slugs = [re.sub(r"[^\w@-]+", "_", each)[:50] for each in ids]
    counts = Counter(slug.casefold() for slug in slugs)
    return [
        f"feedback/{slug}.html"
        if slug == each and slug and counts[slug.casefold()] == 1
        else f"feedback/{slug}.{hashlib.sha256(each.encode(errors='replace')).hexdigest()[:10]}.html"
        for each, slug in zip(ids, slugs, strict=True)
    ]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = folder / STATE_FOLDER
        self.lock_file = self.state / "lock"

    @contextlib.contextmanager
    def opened(self) -> Iterator["Store"]:
        """Create the folder, and keep other runs out of it."""
        if not self.state.is_dir() and (clash := [name for name in OUTPUTS if (self.folder / name).exists()]):
            raise InputError(f"{self.folder} holds a {clash[0]} that Mercer did not write: choose another --out")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # grades are nobody else's business
        self.state.mkdir(mode=0o700, exist_ok=True)
        (self.folder / "feedback").mkdir(exist_ok=True)
        with self.lock_file.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is grading into {self.folder}") from None
            yield self

    def recall(self, key: str) -> Marking | None:
        try:
            return _MARKING.validate_json((self.state / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def remember(self, key: str, marking: Marking) -> None:
        with writing(self.state / f"{key}.json") as file:
            file.write(_MARKING.dump_json(marking).decode())

    def students_not_in(self, pages: Collection[str]) -> tuple[str, ...]:
        """Those of the last finished run."""
        current = set(pages)
        return tuple(student for page, student in self._listed().items() if page not in current)

    def replace_listing(self, students: Mapping[str, str]) -> None:
        """Drop what an earlier run wrote and this one has not, lest it be taken for current. Markings stay."""
        for page in self._listed().keys() - students.keys():
            (self.folder / "feedback" / Path(page).name).unlink(missing_ok=True)
        for folder in (self.folder, self.folder / "feedback", self.state):
            remove_partial_files(folder)
        with writing(self.state / "students.json") as file:
            json.dump(students, file)

    def _listed(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.state / "students.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}
