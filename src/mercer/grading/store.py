"""The results folder. Each file appears whole or not at all, so an interrupted run leaves only finished work."""

import contextlib
import csv
import fcntl
import hashlib
import json
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from mercer.errors import InputError
from mercer.grading.adjustments import HEADINGS
from mercer.grading.export.tables import as_text, number
from mercer.grading.intake.members import ADJUSTMENTS, OUTPUTS, STATE_FOLDER
from mercer.grading.results import Marking
from mercer.writing import adopt, is_replaceable, remove_partial_files, write_output, writing


def upgrade(folder: Path, ledger: Path, backup: Path) -> None:
    """An edit to grades.csv shows against results.json. One to another file cannot be seen, so copies are kept."""
    tables = [folder / "gradebook.csv"]
    if _grades_are_unedited(folder):
        tables.append(folder / "grades.csv")
    for path in (folder / "index.html", folder / "results.json", *sorted(folder.glob("feedback/*.html")), *tables):
        if path.is_file():
            copy = backup / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
            adopt(path, ledger if path in tables else None)


def _grades_are_unedited(folder: Path) -> bool:
    try:
        results = json.loads((folder / "results.json").read_bytes())
        with (folder / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            _, *lines = csv.reader(file)
        expected = [
            [
                *(student, each["name"], number(each["score"]), number(results["max_score"]), each["status"]),
                "yes" if each["late"] else "",
                *(number(item["points"]) for item in (each["functions"] | each["claims"]).values()),
                *("; ".join(each["notes"]), each["feedback"]),
            ]
            for student, each in results["students"].items()
        ]
        return lines == [list(map(as_text, line)) for line in expected]
    except (OSError, ValueError, LookupError, TypeError, csv.Error):
        return False


@dataclass(frozen=True)
class Marked:
    """A marking as it is kept. Its key covers Mercer's own source, so one in an older format is never read."""

    key: str
    marking: Marking
    denied: tuple[str, ...]  # what the sandbox refused it


_MARKED = TypeAdapter(Marked)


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
        self.adjustments = folder / ADJUSTMENTS
        self.gradebook = folder / "gradebook.csv"
        self.backup = self.state / "0.1.0"
        self._ledger = self.state / "tables"

    @property
    def is_from_first_release(self) -> bool:
        return self.state.is_dir() and not self._ledger.is_dir()

    @contextlib.contextmanager
    def opened(self) -> Iterator["Store"]:
        """Create the folder, and keep other runs out of it."""
        if not self.state.is_dir() and (clash := [name for name in OUTPUTS if (self.folder / name).exists()]):
            raise InputError(f"{self.folder} holds a {clash[0]} that Mercer did not write: choose another --out")
        is_old = self.is_from_first_release
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # grades are nobody else's business
        self.state.mkdir(mode=0o700, exist_ok=True)
        (self.folder / "feedback").mkdir(exist_ok=True)
        with self.lock_file.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is grading into {self.folder}") from None
            if is_old:
                upgrade(self.folder, self._ledger, self.backup)
            self._ledger.mkdir(exist_ok=True)
            if not self.adjustments.exists():
                with writing(self.adjustments) as file:
                    file.write(",".join(HEADINGS) + "\n")
            yield self

    def require_replaceable(self, pages: Sequence[str]) -> None:
        """Before any work, refuse if this run would replace something that the instructor has changed."""
        for name in ("grades.csv", self.gradebook.name, "results.json", "index.html", *pages):
            if not is_replaceable(self.folder / name, self._ledger):
                raise InputError(
                    f"{self.folder / name} has been edited since Mercer wrote it, and grading would replace it: "
                    f"move it away first. To change a score for good, add a line to {self.adjustments}"
                )

    def write_table(self, name: str, text: str) -> None:
        write_output(self.folder / name, text, self._ledger)

    def remove_gradebook(self) -> None:
        """It holds an earlier run's marks, and would be uploaded as this one's."""
        if is_replaceable(self.gradebook, self._ledger):
            self.gradebook.unlink(missing_ok=True)

    def recall(self, key: str) -> Marked | None:
        try:
            return _MARKED.validate_json((self.state / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def remember(self, marked: Marked) -> None:
        with writing(self.state / f"{marked.key}.json") as file:
            file.write(_MARKED.dump_json(marked).decode())

    def students_not_in(self, pages: Collection[str]) -> tuple[str, ...]:
        """Those of the last finished run."""
        current = set(pages)
        return tuple(student for page, student in self._listed().items() if page not in current)

    def replace_listing(self, students: Mapping[str, str]) -> None:
        """Drop what an earlier run wrote and this one has not, lest it be taken for current. Markings stay."""
        for page in self._listed().keys() - students.keys():
            if is_replaceable(path := self.folder / "feedback" / Path(page).name):
                path.unlink(missing_ok=True)
        for folder in (self.folder, self.folder / "feedback", self.state):
            remove_partial_files(folder)
        with writing(self.state / "students.json") as file:
            json.dump(students, file)

    def _listed(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.state / "students.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return {}
