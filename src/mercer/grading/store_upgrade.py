"""Take over a results folder of version 0.1.0, which kept no checksums of what it wrote."""

import csv
import json
import shutil
from pathlib import Path

from mercer.grading.export.tables import as_text, number
from mercer.writing import adopt


def upgrade(folder: Path, ledger: Path, backup: Path) -> None:
    """An edit to grades.csv shows against results.json. One to another file cannot be seen, so copies are kept."""
    tables = [folder / "gradebook.csv", *[folder / "grades.csv"] * _grades_are_unedited(folder)]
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
                "yes" * each["late"],
                *(number(item["points"]) for item in (each["functions"] | each["claims"]).values()),
                *("; ".join(each["notes"]), each["feedback"]),
            ]
            for student, each in results["students"].items()
        ]
        return lines == [list(map(as_text, line)) for line in expected]
    except (OSError, ValueError, LookupError, TypeError, csv.Error):
        return False
