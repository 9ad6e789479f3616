"""The command `tickwire serve`."""

import contextlib
import logging
import resource
import sys
from pathlib import Path

from tickwire_server.flags import build_parser
from tickwire_server.processes.addresses import CannotStart
from tickwire_server.processes.child import LOG_FORMAT
from tickwire_server.processes.supervisor import supervise


def _allow_many_files() -> None:
    """Every session and every client takes a file descriptor, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def main() -> None:
    flags = build_parser().parse_args()
    logging.basicConfig(level="WARNING", format=LOG_FORMAT)
    logging.getLogger("tickwire_server").setLevel(flags.log_level)
    _allow_many_files()
    try:
        sys.exit(supervise(flags))
    except CannotStart as error:
        # A parent reads the first line of standard output, and reports it.
        print(f"tickwire serve: {error}", file=sys.stdout if flags.attached else sys.stderr)
        sys.exit(1)
    finally:
        if flags.attached and flags.host.startswith("unix:"):  # its parent may have been killed
            path = Path(flags.host.removeprefix("unix:"))
            for each in (path, *path.parent.glob(f"{path.name}.[0-9]*")):
                each.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                path.parent.rmdir()


if __name__ == "__main__":
    main()
