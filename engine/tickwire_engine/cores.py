"""How many cores this process can keep busy, and how much memory it can fill."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tickwire_engine.errors import InvalidRequest

_MIB = 1024 * 1024


def usable_cores(root: Path = Path("/")) -> int:
    """The cores that it may run on, or the tightest CPU quota around it, rounded up.

    `root` is where `proc` and the cgroups are found.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *filter(None, map(_quota, cgroup_folders("cpu", root)))])


def usable_memory(root: Path = Path("/")) -> int:
    """The machine's memory in bytes, or the tightest limit around this process."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for folder in cgroup_folders("memory", root):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with contextlib.suppress(OSError, ValueError):  # version 2 writes "max" for none
                limits.append(int((folder / name).read_text()))
    return min(limits)


def check_memory(size: int, what: str, remedy: str) -> None:
    """Refuses what could never fit, before the system ends the process for trying."""
    if size > 64 * _MIB and size > (most := usable_memory()):
        raise InvalidRequest(
            f"{what} would take about {size / _MIB:,.0f} MiB of memory, "
            f"and this process's limit is {most // _MIB:,} MiB; {remedy}"
        )


def cgroup_folders(controller: str, root: Path = Path("/")) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, under version 1 or 2."""
    try:
        memberships = os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines()
        mounts = os.fsdecode((root / "proc/self/mountinfo").read_bytes()).splitlines()
    except OSError:  # not Linux
        return
    groups = {
        name: PurePosixPath(path)
        for _, names, path in (line.split(":", 2) for line in memberships)
        for name in names.split(",")  # version 2 has the empty name
    }
    for mount in mounts:
        fields = mount.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind == "cgroup2":
            group = groups.get("")
        elif kind == "cgroup" and controller in options:
            group = groups.get(controller)
        else:
            continue
        # A container may see only its own part of the tree, mounted as if it were the whole.
        visible_part, top = fields[3], root / fields[4].lstrip("/")
        yield top
        if group is not None and group.is_relative_to(visible_part):
            for part in group.relative_to(visible_part).parts:
                yield (top := top / part)


def _quota(folder: Path) -> int | None:
    """In cores. Version 2 writes "max" for none, and version 1 writes -1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((folder / name).read_text() for name in names).split()
        except OSError:
            continue
        return None if quota in ("max", "-1") else math.ceil(int(quota) / int(period))
    return None
