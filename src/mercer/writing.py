"""The one rule for every file that Mercer writes: it replaces only its own earlier output, and only if unedited.

An output ends with a checksum of all that comes before it, in a place that its format ignores, so it is known
wherever it is moved. A format with no such place, such as CSV, has its checksums kept in a `ledger` folder.
"""

import contextlib
import hashlib
import io
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TextIO

from mercer.errors import InputError

MAX_BYTES = 1 << 29  # twice the largest certificate: a larger file is not Mercer's, and is not read

_LABEL = b"Written by Mercer, checksum "
_DIGITS = 16  # this guards against accidents, not forgery
_SEAL_BYTES = len(_LABEL) + _DIGITS
_PARTIAL = re.compile(r"\.mercer-[0-9a-f]{16}\.partial")
_PNG_TEXT = b"tEXtComment\0"
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"

# Version 0.1.0 wrote no checksums, so its files are known by their exact layout.
_FIRST_CERTIFICATE = re.compile(
    rb'\{\n  "format": "mercer-certificate",\n  "version": 1,\n'
    rb'(  "(kernel|is_formula|points|weights|parameters|low|high|radius|value)": .*,\n){9}  "proved": \w+\n\}\n'
)
_FIRST_STARTER = re.compile(
    rb'""".*\n\nWrite each function, then check your work:\n\n    mercer verify .*\n\nPoints are the .*\n'
    rb'No function may .*\nExpect 1 to 64 .*\nA Gram matrix .*\n(You may import .*\n)?"""\n\nimport numpy as np\n'
    rb'(\n\ndef \w+\([\w, ]*\):\n(    """Return .*\.(\n\n    .*\n    )?"""\n)?    raise NotImplementedError\n)+'
)


class Drawing(Protocol):
    """A Matplotlib figure."""

    def savefig(self, file: Any, /, *, format: str) -> None: ...


def check_output(path: Path, ledger: Path | None = None) -> None:
    """Raise `InputError` unless `path` can be written. Call it before long work, whose result would be lost."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file")
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")
    if not is_replaceable(path, ledger):
        raise InputError(
            f"{path} already exists, and Mercer did not write it or it has been edited since: "
            "move it away, or choose another name"
        )


def is_replaceable(path: Path, ledger: Path | None = None) -> bool:
    """Whether nothing would be lost: the file is absent, empty, or just as Mercer wrote it."""
    if not path.exists():
        return True
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return False
    data = path.read_bytes()
    is_listed = ledger is not None and (ledger / _checksum(data)).exists()
    return not data or is_listed or _is_sealed(data) or _is_from_first_release(data)


def write_output(path: Path, content: str | bytes, ledger: Path | None = None) -> None:
    """Write the file whole or not at all, if `check_output` allows it. Text is written as UTF-8."""
    check_output(path, ledger)
    _write(path, content.encode(errors="backslashreplace") if isinstance(content, str) else content, ledger)


def adopt(path: Path, ledger: Path | None = None) -> None:
    """Count as Mercer's own a file that it wrote before it kept checksums."""
    if not is_replaceable(path, ledger):
        _write(path, path.read_bytes(), ledger)


def save_figure(figure: Drawing, path: Path, **options: Any) -> None:
    """`figure.savefig(path, **options)`, under the rule."""
    path = path if path.suffix else path.with_suffix(".png")
    check_output(path)
    figure.savefig(image := io.BytesIO(), format=path.suffix[1:].lower(), **options)
    write_output(path, image.getvalue())


@contextlib.contextmanager
def writing(path: Path) -> Iterator[TextIO]:
    """For Mercer's working files, which nobody edits: whole or not at all, and with no check."""
    with _beside(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file


def remove_partial_files(folder: Path) -> None:
    """Those that a killed run of Mercer's has left behind."""
    for path in folder.iterdir():
        if _PARTIAL.fullmatch(path.name):
            path.unlink()


def _write(path: Path, data: bytes, ledger: Path | None) -> None:
    if ledger is not None:
        ledger.mkdir(exist_ok=True)
        (ledger / _checksum(data)).touch()
    elif place := _place_in(data, path.suffix.lower()):
        data = place.sealed(place.opened(data))
    with _beside(path) as partial:
        partial.write_bytes(data)


@contextlib.contextmanager
def _beside(path: Path) -> Iterator[Path]:
    """A new name to write under, which then takes the place of `path`, or of the file that it links to."""
    target = path.resolve()
    partial = target.with_name(f".mercer-{os.urandom(8).hex()}.partial")
    try:
        yield partial
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@dataclass(frozen=True)
class _Place:
    """Where a format has room for the checksum."""

    opened: Callable[[bytes], bytes]  # the file, up to where the checksum goes
    closing: Callable[[bytes], bytes]  # what follows the checksum

    def sealed(self, opened: bytes) -> bytes:
        seal = _LABEL + _checksum(opened).encode()
        return opened + seal + self.closing(seal)


def _comment(start: bytes, end: bytes = b"") -> _Place:
    return _Place(lambda data: data + start, lambda seal: end + b"\n")


_BY_FIRST_BYTES = {
    b"\x89PNG": _Place(  # a text chunk: its length, its type and keyword, the text, and a CRC of all but the length
        lambda data: data.removesuffix(_PNG_END) + struct.pack(">I", len(_PNG_TEXT) - 4 + _SEAL_BYTES) + _PNG_TEXT,
        lambda seal: struct.pack(">I", zlib.crc32(_PNG_TEXT + seal)) + _PNG_END,
    ),
    b"PK": _Place(lambda data: data[:-2] + struct.pack("<H", _SEAL_BYTES), lambda seal: b""),  # the zip's comment
    b"{": _Place(lambda data: data.rstrip().removesuffix(b"}").rstrip() + b',\n  "note": "', lambda seal: b'"\n}\n'),
    b"<": _comment(b"<!-- ", b" -->"),  # SVG and HTML
    b"%": _comment(b"% "),  # PDF and PostScript
    b"\x93NUMPY": _comment(b""),  # whose header says where the array ends
    b"\xff\xd8": _comment(b""),  # JPEG, which ends at its own marker
}
_SOURCE = _comment(b"\n# ")


def _place_in(data: bytes, suffix: str) -> _Place | None:
    if suffix in (".py", ".toml"):
        return _SOURCE
    return next((place for start, place in _BY_FIRST_BYTES.items() if data.startswith(start)), None)


def _is_sealed(data: bytes) -> bool:
    opened, label, _ = data.rpartition(_LABEL)
    return bool(label) and any(place.sealed(opened) == data for place in (_SOURCE, *_BY_FIRST_BYTES.values()))


def _is_from_first_release(data: bytes) -> bool:
    if not data.startswith(b"PK"):
        text = data.replace(b"\r\n", b"\n")
        return bool(_FIRST_CERTIFICATE.fullmatch(text) or _FIRST_STARTER.fullmatch(text))
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False
    # It dated no entry and wrote this one last. A tool that changes an entry dates it, or adds it at the end.
    is_undated = all(entry.date_time == zipfile.ZipInfo().date_time for entry in archive.infolist())
    return is_undated and not archive.comment and archive.namelist()[-1:] == ["lib/mercer-0.1.0.dist-info/METADATA"]


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGITS]
