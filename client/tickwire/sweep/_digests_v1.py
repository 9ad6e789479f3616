"""A function's digest as version 1 of the manifest has it, by which such a folder is recognised.

It misses most changes to classes and to other modules. It must stay as it is.
"""

import dis
import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tickwire.sweep._digests import digest_of


def version_1_digest(function: Any) -> str:
    inner = function
    while isinstance(inner, partial):
        inner = inner.func
    home = getattr(inner, "__module__", None)
    routine = inner if inspect.isroutine(inner) else type(inner).__call__
    namespace = getattr(routine, "__globals__", {})
    seen: set[int] = set()

    def describe(value: Any) -> Any:
        if value is None or isinstance(value, int | float | str | bytes):
            return value
        if isinstance(value, np.ndarray | np.generic):
            return digest_of(repr(value.tolist()).encode())
        if isinstance(value, list | tuple):
            return [describe(item) for item in value]
        if isinstance(value, Mapping):
            return sorted(repr(describe(item)) for item in value.items())
        if isinstance(value, partial):
            return describe([value.func, value.args, value.keywords])
        if inspect.ismethod(value):
            return describe([value.__func__, value.__self__])
        if inspect.iscode(value):
            loads = (op for op in dis.get_instructions(value) if op.opname == "LOAD_GLOBAL")
            named = [namespace.get(load.argval) for load in loads]
            return describe([value.co_code, value.co_consts, value.co_names, named])
        if inspect.isclass(value) or inspect.ismodule(value):
            return value.__name__
        if hasattr(value, "state_dict") and hasattr(value, "parameters"):  # a torch network
            return [describe(weights.detach().cpu().numpy()) for weights in value.parameters()]
        if getattr(value, "__module__", None) != home or id(value) in seen:
            return getattr(value, "__qualname__", type(value).__name__)
        seen.add(id(value))
        if inspect.isfunction(value):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return describe([value.__code__, value.__defaults__, value.__kwdefaults__, cells])
        return describe([vars(type(value)).get("__call__"), getattr(value, "__dict__", None)])

    return digest_of(repr(describe(function)).encode())
