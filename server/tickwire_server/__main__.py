"""Starts the server, and stops it in good order."""

import argparse
import asyncio
import contextlib
import logging
import os
import resource
import signal
import socket
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import uvloop

from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_server.flags import access_from, build_parser, limits_from
from tickwire_server.fronts import run_fronts, take_share
from tickwire_server.sessions.service import Service
from tickwire_server.sessions.storage import StateDirectory
from tickwire_server.transports.access import Access
from tickwire_server.transports.grpc_port import GrpcPort
from tickwire_server.workers.pool import Pool

log = logging.getLogger("tickwire_server")

_LAST_REPLIES_SECONDS = 0.25


class CannotStart(Exception):
    """The server cannot run as it was asked to. The message is for its operator."""


async def serve(flags: argparse.Namespace) -> int:
    """Returns the exit status."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # an allowed environment may print
            access, catalogue = access_from(flags), Catalogue(flags.allow)
    except ValueError as error:
        raise CannotStart(error) from error
    stopping = _stop_signal(flags)
    with _using_state_directory(flags.state_dir):
        storage = None if flags.state_dir is None else StateDirectory(flags.state_dir)
    pool = Pool(flags.workers, flags.worker_timeout, recovers=not flags.no_recovery)
    async with contextlib.AsyncExitStack() as on_exit:
        on_exit.callback(pool.stop)
        service = Service(catalogue, pool, limits_from(flags), access.check_operator)
        try:
            port = GrpcPort(service, access, flags.keepalive, flags.dm_env_rpc)
        except ImportError as error:
            raise CannotStart(f"--dm-env-rpc needs the extra `dm-env-rpc`: {error}") from error
        address = _bind(port, flags.host, flags.port)
        on_exit.push_async_callback(port.stop, 0 if flags.attached else _LAST_REPLIES_SECONDS)
        try:
            if storage is not None:
                with _using_state_directory(flags.state_dir):
                    await storage.load(service)
            web_url = await _start_web(flags, service, access, on_exit)
            await port.start()
            print(f"listening on {address}", flush=True)
            if web_url is not None:
                print(f"web on {web_url}", flush=True)
            await stopping.wait()
            log.info("stopping")
        finally:
            if not flags.attached:
                await port.report_stopping()
            lost = await _finish_and_save(service, storage, flags)
    for line in lost:
        log.error("%s", line)
    return 1 if lost else 0


async def _finish_and_save(
    service: Service, storage: StateDirectory | None, flags: argparse.Namespace
) -> list[str]:
    """Returns a line for each session that should have been saved, and was not."""
    service.stop_accepting()
    is_overdue = asyncio.Event()
    asyncio.get_running_loop().call_later(flags.stop_timeout, is_overdue.set)
    lost = [] if storage is None else await storage.save(service, is_overdue)
    while not (flags.attached or service.is_idle or is_overdue.is_set()):
        await asyncio.sleep(0.005)
    return lost


def _stop_signal(flags: argparse.Namespace) -> asyncio.Event:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()

    def on_signal() -> None:
        if stopping.is_set():  # asked twice: do not wait for anything
            os._exit(1)
        stopping.set()

    def on_parent_gone() -> None:
        loop.remove_reader(sys.stdin)
        stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        # One of several fronts gets the same signals as its parent, and leaves them to it.
        loop.add_signal_handler(number, on_signal if flags.front is None else bool)
    if flags.attached or flags.front is not None:
        loop.add_reader(sys.stdin, on_parent_gone)
    return stopping


@contextlib.contextmanager
def _using_state_directory(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotStart(f"cannot use --state-dir {path}: {error}") from error


def _bind(port: GrpcPort, host: str, number: int) -> str:
    if host.startswith("unix:"):
        wanted = host
        with socket.socket(socket.AF_UNIX) as probe:  # gRPC would take the path from its owner
            try:
                is_taken = probe.connect_ex(host.removeprefix("unix:")) == 0
            except OSError as error:  # such as a path that is too long
                raise CannotStart(f"cannot listen on {host}: {error}") from None
            if is_taken:
                raise CannotStart(f"cannot listen on {host}: another server is listening there")
    else:
        host = "127.0.0.1" if host == "localhost" else host  # a name could bind just half of it
        host = f"[{host}]" if ":" in host and not host.startswith("[") else host
        wanted = f"{host}:{number}"
    try:
        number = port.bind(quote(wanted, safe="/:[]", errors="surrogateescape"))
    except RuntimeError:
        raise CannotStart(
            f"cannot listen on {wanted}: the port is in use, or the address is not this "
            "machine's; choose another with --port or --host"
        ) from None
    return wanted if host.startswith("unix:") else f"{host}:{number}"


async def _start_web(
    flags: argparse.Namespace, service: Service, access: Access, on_exit: contextlib.AsyncExitStack
) -> str | None:
    if flags.web_port is None:
        if flags.web_origin or flags.web_host:
            raise CannotStart("--web-origin and --web-host need --web-port")
        return None
    from tickwire_server.transports.web import start_web

    try:
        web = await start_web(
            service,
            access,
            host="127.0.0.1" if flags.host.startswith("unix:") else flags.host,
            port=flags.web_port,
            origins=flags.web_origin,
            hosts=flags.web_host,
        )
    except (OSError, ValueError) as error:
        raise CannotStart(f"cannot serve --web-port {flags.web_port}: {error}") from error
    on_exit.push_async_callback(web.stop)
    return web.url


def _allow_many_files() -> None:
    """Every session and every client takes a few, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65536 if hard == resource.RLIM_INFINITY else min(hard, 65536)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def main() -> None:
    parser = build_parser()
    flags = parser.parse_args()
    logging.basicConfig(level="WARNING", format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(flags.log_level)
    _allow_many_files()
    if flags.front is not None:
        take_share(flags)
    elif flags.fronts > 1:
        sys.exit(asyncio.run(run_fronts(flags)))
    try:
        sys.exit(uvloop.run(serve(flags)))
    except CannotStart as error:
        # A parent reads the first line of standard output, and reports it.
        print(f"tickwire serve: {error}", file=sys.stdout if flags.attached else sys.stderr)
        sys.exit(1)
    finally:
        if flags.attached and flags.host.startswith("unix:"):  # its parent may have been killed
            path = Path(flags.host.removeprefix("unix:"))
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                path.parent.rmdir()


if __name__ == "__main__":
    main()
