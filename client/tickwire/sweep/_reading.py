"""Records the code and data that a trial reads, in the trial's own process.

Python's audit events (PEP 578) show every module that is imported and every file that Python
opens. They do not show a file that a library's C or Rust code opens, such as HDF5 or ONNX weights.
Such a file is found by its name instead, among the strings in the user's code and settings. So is
an environment variable.
"""

import contextlib
import functools
import hashlib
import importlib.util
import os
import pickletools
import re
import sys
import threading
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tickwire.sweep._digests import OWN_FOLDERS, digest_of, is_standard_file, is_users_file

_NATIVE_SUFFIXES = (
    *(".h5", ".hdf5", ".keras", ".onnx", ".tflite", ".safetensors", ".gguf", ".pt", ".pth"),
    *(".xml", ".mjb", ".urdf", ".parquet", ".arrow", ".feather", ".nc", ".ubj"),
)
# The state of the machine and of tools, which changes without changing a score.
_SYSTEM_FOLDERS = ("/proc", "/sys", "/dev", "/etc", "/run")
_BOOKKEEPING = (".git", "__pycache__", ".dist-info", ".egg-info")
# Tickwire imports these before any trial starts, and a trial's score depends on them.
_PRELOADED = ("numpy", "gymnasium")
_WAYS_TO_VARIABLES = {"environ", "getenv"}
# Even the digest of a weak password would give it away.
_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH", re.IGNORECASE)


@dataclass
class Reads:
    """What one trial read. A digest is that of the content when it was read."""

    # By the module's name. These include what the process imported for earlier trials.
    modules: dict[str, str] = field(default_factory=dict)
    # Pairs of an absolute path and a digest. A file that changed between two reads has two.
    files: list[tuple[str, str]] = field(default_factory=list)
    # Files that the trial read and then wrote, so that a later trial may depend on this one.
    rewritten: list[str] = field(default_factory=list)
    # The files of the process's earlier trials. This one may use what they loaded.
    files_before: list[tuple[str, str]] = field(default_factory=list)
    # By name, the environment variables that the user's code names and that are set.
    variables: dict[str, str] = field(default_factory=dict)


def digest_of_file(path: str) -> str | None:
    """None if it is not a regular file that can be read."""
    try:
        status = os.stat(path)
        if os.path.isfile(path):
            return _digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        pass
    return None


@functools.cache
def _digest(path: str, *_version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


class _Watcher:
    """Follows the audit events of a process that runs one trial after another."""

    def __init__(self) -> None:
        self._inside = threading.local()
        # These last as long as the process, as an imported module does.
        self._first_digests: dict[str, str] = {}
        self._names: set[str] = set()
        self._variables: dict[str, str] = {}
        self._files_before: set[tuple[str, str]] = set()
        self.start()
        for name, file in _module_files():
            if name.partition(".")[0] in _PRELOADED or is_users_file(file):
                self._read(file)
        sys.addaudithook(self._notice)

    def start(self) -> None:
        """Begin a trial."""
        self._opened: dict[tuple[str, str], None] = {}
        self._written: set[str] = set()
        # Files that the trial may read without an audit event, with their digests beforehand.
        self._named: dict[str, str] = {}

    def expect(self, request: bytes) -> None:
        """Note the files named in a pickled trial: in its settings, or in code sent by value."""
        strings = {each for _, each, _ in pickletools.genops(request) if isinstance(each, str)}
        if strings & _WAYS_TO_VARIABLES:
            self._note_variables(strings)
        with self._unwatched():
            self._name(self._names.union(filter(_has_native_suffix, strings)))

    def finish(self) -> Reads:
        with self._unwatched():
            imported = dict(_module_files())
            modules = {
                name: self._first_digests[file]
                for name, file in imported.items()
                if file in self._first_digests
            }
            sources = set(imported.values())
            # A named file that has changed is the trial's output. One that is gone was temporary.
            unchanged = [pair for pair in self._named.items() if digest_of_file(pair[0]) == pair[1]]
            opened = [
                (path, digest)
                for path, digest in self._opened
                if path not in sources and os.path.exists(path)
            ]
        files = sorted({pair for pair in opened + unchanged if pair[0] not in self._written})
        rewritten = sorted({path for path, _ in opened} & self._written)
        reads = Reads(modules, files, rewritten, sorted(self._files_before), dict(self._variables))
        self._files_before.update(files)
        return reads

    @contextlib.contextmanager
    def _unwatched(self) -> Iterator[None]:
        self._inside.is_set = True
        try:
            yield
        finally:
            self._inside.is_set = False

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in ("open", "import", "exec", "ctypes.dlopen", "os.rename", "sqlite3.connect"):
            return
        # An exception here would abort the user's call, which should fail with its own error.
        if not getattr(self._inside, "is_set", False):
            with self._unwatched(), contextlib.suppress(OSError, TypeError, ValueError):
                self._handle(event, *arguments)

    def _handle(self, event: str, first: Any, *others: Any) -> None:
        if event == "open":
            flags = others[1]
            if flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL):
                self._written.add(_absolute(first))
            elif flags & os.O_RDWR:
                self._name({_absolute(first)})
            else:
                self._read(_absolute(first))
        elif event == "import":  # Only a compiled module has a file name here.
            self._read(_absolute(others[0]))
        elif event == "ctypes.dlopen":
            self._read(_absolute(first))
        elif event == "os.rename":
            self._written.add(_absolute(others[0]))
        elif event == "sqlite3.connect":
            self._name({_absolute(first)})
        elif isinstance(first, types.CodeType) and is_users_file(first.co_filename):
            codes = list(_with_inner_code(first))
            strings = {each for code in codes for each in _strings(code)}
            if any(_WAYS_TO_VARIABLES.intersection(code.co_names) for code in codes):
                self._note_variables(strings)
            names = set(filter(_has_native_suffix, strings))
            folder = os.path.dirname(first.co_filename)
            names |= {os.path.join(folder, name) for name in names}
            self._names |= names
            self._name(names)

    def _read(self, path: str) -> None:
        if path.endswith(".pyc") and "__pycache__" in path:
            path = importlib.util.source_from_cache(path)
        if path not in self._written and _matters(path) and (digest := digest_of_file(path)):
            self._first_digests.setdefault(path, digest)
            self._opened[path, digest] = None

    def _note_variables(self, strings: set[str]) -> None:
        for name in strings.intersection(os.environ):
            if not _SECRET.search(name):
                value = os.fsencode(f"{name}={os.environ[name]}")
                self._variables.setdefault(name, digest_of(value))

    def _name(self, names: set[str]) -> None:
        for path in map(_absolute, names):
            if _matters(path) and (digest := digest_of_file(path)):
                self._named.setdefault(path, digest)


# An audit hook cannot be removed, so a process has one for all its trials.
watcher = functools.cache(_Watcher)


def _absolute(path: Any) -> str:
    # Links are kept: when `latest.npz` points elsewhere, that one name has changed.
    return os.path.abspath(os.fsdecode(path))


def _has_native_suffix(name: str) -> bool:
    return name.endswith(_NATIVE_SUFFIXES)


def _with_inner_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner_code(constant)


def _strings(code: types.CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        members = constant if isinstance(constant, tuple) else [constant]
        yield from (member for member in members if isinstance(member, str))


def _module_files() -> Iterator[tuple[str, str]]:
    for module in list(sys.modules.values()):
        # Asking a lazy module for an attribute would import it.
        if issubclass(type(module), types.ModuleType):
            spec = object.__getattribute__(module, "__dict__").get("__spec__")
            if spec is not None and spec.has_location:
                yield spec.name, _absolute(spec.origin)


@functools.cache
def _matters(name: str) -> bool:
    """The standard library does not, as Python's version stands for it. Nor does Tickwire."""
    path = Path(name)
    if any(part.endswith(_BOOKKEEPING) for part in path.parts) or is_standard_file(name):
        return False
    if path.is_relative_to("/dev/shm"):
        return True
    # Such as ~/.netrc and ~/.config, which loggers of experiments read.
    home = os.path.expanduser("~")
    is_setting = path.is_relative_to(os.path.join(home, ".config")) or (
        path.parent == Path(home) and path.name.startswith(".")
    )
    return not (is_setting or any(map(path.is_relative_to, (*_SYSTEM_FOLDERS, *OWN_FOLDERS))))
