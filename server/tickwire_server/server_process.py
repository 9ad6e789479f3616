"""One server process: recovers its sessions, serves until the supervisor says so, and stops."""

import asyncio
import contextlib
import logging
import os
from multiprocessing.connection import Connection
from typing import Any

import uvloop

from tickwire_engine.simulations.catalogue import Catalogue
from tickwire_server.processes.addresses import CannotStart, cannot_listen, web_host
from tickwire_server.processes.child import connect_to_parent
from tickwire_server.processes.ledger import Ledger
from tickwire_server.processes.plan import Plan
from tickwire_server.sessions import metrics, recovery
from tickwire_server.sessions.capacity import HELD, SESSIONS
from tickwire_server.sessions.service import Service
from tickwire_server.transports.grpc_port import GrpcPort
from tickwire_server.transports.peers import GrpcPeers

log = logging.getLogger("tickwire_server")

_LAST_REPLIES_SECONDS = 0.25


async def serve(plan: Plan, number: int, supervisor: Connection) -> int:
    """Returns the exit status."""
    flags, stopping = plan.flags, _stop_signal(supervisor)
    ledger = Ledger(plan.ledger_descriptor, plan.processes, number)
    held_before = int(ledger.get(SESSIONS, number))
    for name in filter(lambda name: name.startswith(HELD), ledger.names()):
        ledger.set(name, 0)
    try:
        catalogue = Catalogue(flags.allow, flags.allow_keywords)
    except ValueError as error:
        raise CannotStart(error) from error
    others = GrpcPeers(plan.private_addresses)
    service = Service(plan, number, ledger, catalogue, others)
    try:
        ports = {plan.addresses[number]: GrpcPort(service, others, is_private=False)}
    except ImportError as error:
        raise CannotStart(f"--dm-env-rpc needs the extra `dm-env-rpc`: {error}") from error
    if plan.private_addresses:
        ports[plan.private_addresses[number]] = GrpcPort(service, others, is_private=True)

    recovered = lost = 0
    if plan.state_dir is not None:
        recovered, lost = await recovery.recover_sessions(service, plan.state_dir)
    ledger.add(metrics.RECOVERED, recovered)
    ledger.add(metrics.LOST, max(lost, held_before - recovered))

    async with contextlib.AsyncExitStack() as on_exit:
        for address, port in ports.items():
            try:
                await port.start(address)
            except RuntimeError:
                raise cannot_listen(address) from None
            on_exit.push_async_callback(port.stop, 0 if flags.attached else _LAST_REPLIES_SECONDS)
        web_url = await _start_web(service, on_exit)
        service.placement.note_ready()
        service.worlds.resume()
        supervisor.send(web_url)
        await stopping.wait()
        service.stop_accepting()
        if flags.attached and flags.state_dir is None:
            return 0  # nobody will want these sessions again
        for port in ports.values():
            await port.report_stopping()
        return await _finish_and_save(service)


async def _finish_and_save(service: Service) -> int:
    is_overdue: Any = asyncio.ensure_future(asyncio.sleep(service.plan.flags.stop_timeout))
    lost = await recovery.save_sessions(service, is_overdue)
    while not (service.is_idle or is_overdue.done()):
        await asyncio.sleep(0.005)
    for line in lost:
        log.error("%s", line)
    return 1 if lost else 0


def _stop_signal(supervisor: Connection) -> asyncio.Event:
    stopping = asyncio.Event()

    def on_message() -> None:
        try:
            supervisor.recv()
        except (EOFError, OSError):  # it was killed, and the journals are ready for the next one
            os._exit(1)
        stopping.set()

    asyncio.get_running_loop().add_reader(supervisor.fileno(), on_message)
    return stopping


async def _start_web(service: Service, on_exit: contextlib.AsyncExitStack) -> str | None:
    plan, flags = service.plan, service.plan.flags
    if service.number >= len(plan.web_ports):
        return None
    from tickwire_server.transports.web import start_web

    try:
        web = await start_web(
            service,
            plan.access,
            host=web_host(flags),
            port=plan.web_ports[service.number],
            origins=flags.web_origin,
            hosts=flags.web_host,
        )
    except (OSError, ValueError) as error:
        raise CannotStart(f"cannot serve --web-port {flags.web_port}: {error}") from error
    on_exit.push_async_callback(web.stop)
    return web.url


async def _run(supervisor: Connection) -> None:
    plan, number = supervisor.recv()
    log.setLevel(plan.flags.log_level)
    try:
        status = await serve(plan, number, supervisor)
    except CannotStart as error:
        supervisor.send(CannotStart(str(error)))
        status = 1
    os._exit(status)  # neither a hung worker's thread nor freeing every game should delay this


if __name__ == "__main__":
    uvloop.run(_run(connect_to_parent()))
