"""Memory that the front process shares with its workers."""

import os
import tempfile
import weakref

from tickwire_server.workers.commands import SessionSpec
from tickwire_server.workers.table import Table, table_size


def shared_file(size: int) -> int:
    """The descriptor of a file with no name, so that nothing is ever left behind."""
    if hasattr(os, "memfd_create"):  # some builds of Python lack it, even on Linux
        descriptor = os.memfd_create("tickwire")
    else:
        with tempfile.TemporaryFile(dir=_roomy_memory_folder(size)) as file:
            descriptor = os.dup(file.fileno())
    try:
        os.ftruncate(descriptor, size)
        if not hasattr(os, "memfd_create") and hasattr(os, "posix_fallocate"):
            os.posix_fallocate(descriptor, 0, size)  # or a full disk would be a SIGBUS later
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _roomy_memory_folder(size: int) -> str | None:
    """/dev/shm spares the disk, but a container's is often too small."""
    if not os.access("/dev/shm", os.W_OK):
        return None
    space = os.statvfs("/dev/shm")
    return "/dev/shm" if space.f_bavail * space.f_frsize > 2 * size else None


class SharedTable(Table):
    """The front process's view of a table that workers can map too, given its `descriptor`."""

    def __init__(self, spec: SessionSpec) -> None:
        self.descriptor = shared_file(table_size(spec))
        weakref.finalize(self, os.close, self.descriptor)
        super().__init__(spec, self.descriptor)
