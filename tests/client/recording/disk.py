import contextlib
import resource


@contextlib.contextmanager
def full_disk(path, room):
    """The kernel lets the file grow by `room` bytes, and then fails each write."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
