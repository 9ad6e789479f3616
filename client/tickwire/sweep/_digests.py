"""Digests of a user's learner or policy, by which a sweep's folder is recognised.

A pickle will not do, as the same function's pickle differs from one run to the next. Stored
manifests hold these digests, so the way of computing one must not change.
"""

import argparse
import ast
import contextlib
import dis
import enum
import functools
import hashlib
import importlib.util
import inspect
import io
import numbers
import os
import site
import sys
import sysconfig
import types
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path, PurePath
from typing import Any

import cloudpickle
import numpy as np

import tickwire
import tickwire_engine

OWN_FOLDERS = [*tickwire.__path__, *tickwire_engine.__path__]
_STANDARD_FOLDERS = [
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), Path(sys.base_prefix, "DLLs"))
]
# Code under these folders, or any site-packages, is a library's. It is described by name alone.
_LIBRARY_FOLDERS = [
    Path(folder).resolve()
    for folder in (*map(str, _STANDARD_FOLDERS), site.getusersitepackages(), *OWN_FOLDERS)
]
# Format version 2 took a site-packages on PYTHONPATH for the user's own code.
_VERSION_2_LIBRARY_FOLDERS = [
    *_LIBRARY_FOLDERS,
    *(Path(f).resolve() for f in site.getsitepackages()),
]


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def describe_code(function: Any, source: bytes = b"", version: int = 3) -> str:
    """Text that covers the user's functions, classes, modules and data that `function` reaches.

    If it was named in a file, that file's `source` stands for it, as each trial runs the file anew.
    """
    description = _Description(function, is_users_file if version > 2 else _was_users_file)
    described = description.of_source(source, "") if source else description.of(function)
    return repr(described)


def digest_of_weights(function: Any) -> str:
    """Covers the arrays of floats that `function` takes to a trial, even inside libraries' objects.

    Those are a loaded model's weights. Other state, such as a generator's, differs in every run.
    """
    digests = set()

    class Collector(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            if _is_instance(value, "torch", "Tensor") and value.is_floating_point():
                value = value.detach().cpu().double().numpy()
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                digests.add(digest_of(value.tobytes()))
                return "weights"
            return None

    Collector(io.BytesIO()).dump(function)
    return digest_of(repr(sorted(digests)).encode())


class _Description:
    """Turns code and data into plain values that are the same in every run. It lasts one digest."""

    def __init__(self, function: Any, is_users_file: Callable[[str | None], bool]) -> None:
        self._is_users_file = is_users_file
        while isinstance(function, functools.partial):
            function = function.func
        # The function's own module is the user's, even if it is installed or has no file.
        self._home = getattr(function, "__module__", None)
        # By id. Each is kept alive, so that no id is used twice.
        self._seen: dict[int, Any] = {}
        self._seen_modules: set[str] = set()

    def of(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return self.of([type(value), value.name, value.value])
        if isinstance(value, np.ndarray | np.generic) and value.dtype == object:
            return self.of(value.tolist())
        if isinstance(value, np.ndarray | np.generic):
            return [value.dtype.str, value.shape, digest_of(value.tobytes())]
        if value is None or isinstance(value, numbers.Number | str | bytes | range | PurePath):
            return value
        if inspect.ismodule(value):
            return self._of_module(value.__name__)
        if inspect.isclass(value) or inspect.isfunction(value):
            if not self._is_users(value):
                # A library's decorator may have been put around the user's function.
                return [value.__qualname__, self.of(vars(value).get("__wrapped__"))]
            if id(value) not in self._seen:
                self._seen[id(value)] = value
                return self._of_class(value) if inspect.isclass(value) else self._of_function(value)
            return value.__qualname__
        return self._of_object(value)

    def of_source(self, source: bytes, package: str) -> Any:
        """A file's text, and the user's modules that it imports."""
        imported = []
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                imported += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):
                    base = "." * node.level + (node.module or "")
                    base = importlib.util.resolve_name(base, package)
                    imported += [f"{base}.{alias.name}" for alias in node.names]
        return [digest_of(source), [self._of_module(name) for name in imported]]

    def _of_module(self, name: str) -> Any:
        """Its name, and its text and its packages' if they are the user's."""
        described: list[Any] = [name]
        for spec in _specs(name):
            if spec.name not in self._seen_modules and self._is_users_file(spec.origin):
                self._seen_modules.add(spec.name)
                data = Path(str(spec.origin)).read_bytes()
                try:
                    described.append(self.of_source(data, spec.parent or ""))
                except (SyntaxError, ValueError):  # a compiled module, for one
                    described.append(digest_of(data))
        return described

    def _of_function(self, function: types.FunctionType) -> Any:
        cells = []
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # it has no value yet
                cells.append(cell.cell_contents)
        code = self._of_bytecode(function.__code__, function.__globals__)
        attributes = _without_bookkeeping(vars(function))
        return [code, self.of([function.__defaults__, function.__kwdefaults__, cells, attributes])]

    def _of_bytecode(self, code: types.CodeType, namespace: dict[str, Any]) -> Any:
        used = [
            self._of_bytecode(constant, namespace)
            if inspect.iscode(constant)
            else self.of(constant)
            for constant in code.co_consts
        ]
        module = ""
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                used.append(self.of(namespace.get(instruction.argval)))
            elif instruction.opname == "IMPORT_NAME":
                module = instruction.argval
                used.append(self._of_module(module))
            elif instruction.opname == "IMPORT_FROM":
                used.append(self._of_module(f"{module}.{instruction.argval}"))
        return [code.co_code, code.co_names, used]

    def _of_class(self, kind: type) -> Any:
        return self.of(
            [kind.__name__, type(kind), kind.__bases__, _without_bookkeeping(vars(kind))]
        )

    def _of_object(self, value: Any) -> Any:
        if id(value) in self._seen:
            return "itself"
        self._seen[id(value)] = value
        parts = self._parts(value)
        # Sets have no lasting order, so each member is described as if it came first.
        if isinstance(value, Set):
            fresh = functools.partial(_Description, None, self._is_users_file)
            parts = sorted(repr(fresh().of(member)) for member in value)
        described = [self.of(type(value)), [self.of(part) for part in parts]]
        # Python may or may not share equal constants, so each occurrence is described in full.
        if isinstance(value, tuple | frozenset):
            del self._seen[id(value)]
        return described

    def _parts(self, value: Any) -> list[Any]:
        """What an object's behaviour depends on, besides its class."""
        if isinstance(value, list | tuple | deque):
            return list(value)
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, functools.partial | functools.partialmethod):
            return [value.func, value.args, value.keywords]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, functools.cached_property | functools.singledispatchmethod):
            return [value.func]
        if _is_instance(value, "torch", "Tensor"):
            return [value.detach().cpu().numpy()]
        is_data = isinstance(value, types.SimpleNamespace | argparse.Namespace)
        if is_data or self._is_users(type(value)) or _is_instance(value, "torch.nn", "Module"):
            return [object.__getstate__(value)]
        name = getattr(value, "__qualname__", getattr(value, "__name__", None))
        return [name, getattr(value, "__wrapped__", None)]

    def _is_users(self, definition: Any) -> bool:
        module = definition.__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        return module in (self._home, "__main__") or self._is_users_file(file)


def _is_instance(value: Any, module: str, kind: str) -> bool:
    """As `isinstance`, without importing the module."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def is_users_file(file: str | None) -> bool:
    return file is not None and not _is_in_a_library(file) and os.path.isfile(file)


@functools.cache
def _is_in_a_library(file: str) -> bool:
    path = Path(file).resolve()
    return _is_installed(path) or any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def _was_users_file(file: str | None) -> bool:
    if not file or not os.path.isfile(file):
        return False
    return not any(map(Path(file).resolve().is_relative_to, _VERSION_2_LIBRARY_FOLDERS))


def is_standard_file(file: str) -> bool:
    path = Path(file)
    return not _is_installed(path) and any(map(path.resolve().is_relative_to, _STANDARD_FOLDERS))


def _is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


def module_file(name: str) -> str | None:
    """The file that importing `name` would load."""
    return next((spec.origin for spec in _specs(name) if spec.name == name), None)


def _specs(name: str) -> Iterator[ModuleSpec]:
    """Where a module and its packages are, outermost first. It imports nothing."""
    parts, folders = name.split("."), None
    for depth in range(1, len(parts) + 1):
        try:
            if folders is None:
                spec = importlib.util.find_spec(parts[0])
            else:
                spec = PathFinder.find_spec(".".join(parts[:depth]), folders)
        except (ImportError, KeyError, ValueError):
            return
        if spec is None:
            return
        yield spec
        folders = list(spec.submodule_search_locations or ())


def _without_bookkeeping(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out what Python notes for itself, such as line numbers and what pickling caches."""
    return {
        name: value
        for name, value in attributes.items()
        if not name.startswith("__") or callable(value) or hasattr(value, "__func__")
    }
