"""The state directory as a whole: where it is by default, its lock, and its expiry."""

import contextlib
import fcntl
import os
import shutil
import socket
import time
from pathlib import Path
from urllib.parse import quote

_LOCK = "lock"
# The processes of a server that was just killed may hold the lock for a moment more.
_LOCK_WAIT_SECONDS = 2.0
_LONGEST_NAME = 200
_LONGEST_LIFE = 10**7  # seconds, for sessions that never expire


class StateDirectory:
    """A folder that the supervisor holds locked. Server processes inherit `lock`.

    The lock's modification time is set to the moment at which the folder's sessions will have
    expired if the server ends now. Only default folders are ever removed for that.
    """

    def __init__(self, path: Path, session_ttl: float) -> None:
        """Raises OSError if the folder cannot be written, or another server is using it."""
        self.path, self._life = path, min(session_ttl, _LONGEST_LIFE)
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.lock = os.open(path / _LOCK, os.O_CREAT | os.O_RDWR, 0o600)
        deadline = time.monotonic() + _LOCK_WAIT_SECONDS
        while not _try_lock(self.lock):
            if time.monotonic() > deadline:
                raise OSError("another server is using it; give each its own")
            time.sleep(0.02)
        (probe := path / "probe").touch()
        probe.unlink()
        self.renew()

    @classmethod
    def default(cls, address: str, session_ttl: float) -> "StateDirectory":
        """The user's folder for this address. Those whose sessions have expired are removed."""
        state_home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        if not os.path.isabs(state_home):
            raise OSError(f"{state_home} is not an absolute path")
        servers = Path(state_home, "tickwire", "servers")
        servers.mkdir(mode=0o700, parents=True, exist_ok=True)
        for lock in servers.glob(f"*/{_LOCK}"):
            with contextlib.suppress(OSError), open(lock, "r+b") as file:
                if lock.stat().st_mtime < time.time() and _try_lock(file.fileno()):
                    shutil.rmtree(lock.parent)
        # The machines of a cluster often share one home.
        name = quote(os.fsencode(f"{socket.gethostname()}-{address}".replace(":", "-")), safe="")
        return cls(servers / name[-_LONGEST_NAME:], session_ttl)

    def renew(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self.lock, (time.time(), time.time() + self._life))

    def remove_if_empty(self) -> None:
        with contextlib.suppress(OSError):
            if os.listdir(self.path) == [_LOCK]:
                shutil.rmtree(self.path)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
