"""Landlock rules: read Python and its libraries, write the scratch folder, and nothing else."""

import os
import site
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/etc/ld.so.cache"),
    *("/etc/localtime", "/dev/urandom", "/proc/cpuinfo", "/sys/devices/system/cpu"),
    *("/proc/meminfo", "/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),  # joblib counts cores by these
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
)
_ABOUT_ITSELF = ("maps", "stat", "statm", "status")  # in /proc/self: threadpoolctl finds BLAS there, psutil its memory


def import_folders() -> set[Path]:
    """Where Python and its packages are installed. Other entries of `sys.path` may be the instructor's projects."""
    folders = [
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        *(entry for entry in sys.path if entry.endswith(("-packages", "lib-dynload"))),
    ]
    return {Path(folder).resolve() for folder in folders} | {Path(np.__file__).resolve().parents[1]}


def prepare_rules(scratch: Path, private: Collection[Path]) -> Callable[[], list[int]]:
    """Build the rules once. The result applies them to the calling process; without Landlock it does nothing.

    It returns descriptors to keep open: a rule on a file in /proc lasts only while the kernel remembers that file.
    """
    try:
        import py_landlock as landlock
        from py_landlock import abi, prctl
    except ImportError:
        return list
    try:
        version = landlock.get_abi_version()
        everything = abi.get_supported_fs(version)
        scopes = abi.get_supported_scope(version)
        ruleset = landlock.create_ruleset(landlock.RulesetAttr(everything, abi.get_supported_net(version), scopes))
    except (landlock.LandlockError, OSError):
        return list

    def hold(path: Path, access: int) -> int:
        descriptor = os.open(path, os.O_PATH)
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(access & everything, descriptor))
        return descriptor

    def allow(path: Path, access: int) -> None:
        os.close(hold(path, access))

    may = landlock.AccessFs
    importable = {folder for folder in import_folders() if folder.is_dir()}
    roots = importable | {Path(path).resolve() for path in (*_SYSTEM, f"{sys.base_prefix}/lib", f"{sys.prefix}/lib")}
    hidden = {path.resolve() for path in private} | {folder / "mercer" for folder in importable}
    hidden -= importable
    above = {folder for path in hidden for folder in path.parents}
    for root in roots:
        for path in _around(root, hidden, above):
            allow(path, may.READ_FILE | may.READ_DIR if path.is_dir() else may.READ_FILE)
    for folder in importable:
        allow(folder, may.READ_DIR)  # `import` lists the folder; this shows names beneath it, never contents
    allow(Path(os.devnull), may.READ_FILE | may.WRITE_FILE | may.TRUNCATE)
    reading, writing = may.READ_FILE | may.READ_DIR, may.WRITE_FILE | may.TRUNCATE | may.REFER
    allow(scratch, reading | writing | may.MAKE_REG | may.MAKE_DIR | may.REMOVE_FILE | may.REMOVE_DIR)

    def apply() -> list[int]:
        # These rules stay in the shared set, but name files that end with this process.
        held = [hold(path, may.READ_FILE) for name in _ABOUT_ITSELF if (path := Path("/proc/self", name)).exists()]
        prctl.set_no_new_privs()
        landlock.restrict_self(ruleset, None)
        return held

    return apply


def _around(path: Path, hidden: Collection[Path], above: Collection[Path]) -> Iterator[Path]:
    """Cover all of `path` but the hidden parts. Landlock can only grant, so their neighbours are named one by one.

    `above` are the folders that hold a hidden part.
    """
    if path in hidden or path.is_symlink() or not os.access(path, os.R_OK):
        return
    if path in above:
        for child in path.iterdir():
            yield from _around(child, hidden, above)
    else:
        yield path
