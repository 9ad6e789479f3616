"""A named world: it gathers its seats' requests, and plays whenever nobody is awaited.

All that can happen to a world is a SavedChange: a seat is taken or left, a seat makes a request,
or the world's patience runs out. Each is written to the world's one journal and then applied, and
applying it depends on nothing else. So a replay rebuilds every seat, with its waiting request.
"""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.stored_pb2 import SavedChange
from tickwire_engine import commands
from tickwire_engine.rows import EVERYONE
from tickwire_engine.simulations.simulation import IDLE
from tickwire_server.journal.journal import Journal
from tickwire_server.refusal import Refusal, as_refusal
from tickwire_server.sessions.session import Host
from tickwire_server.sessions.worlds import saving
from tickwire_server.sessions.worlds.match import Match
from tickwire_server.sessions.worlds.seat import Seat
from tickwire_server.sessions.worlds.terms import Terms


class World:
    """It lasts while any of its seats is taken. Hold `lock` to change it, or to read its match."""

    def __init__(
        self, terms: Terms, host: Host, path: Path | None, on_close: Callable[[], object]
    ) -> None:
        self.terms, self.host, self.lock = terms, host, asyncio.Lock()
        self.journal = Journal(path, str(self))
        self.seats: dict[int, Seat] = {}  # by player
        self.match: Match | None = None
        self.spare_seed = 0  # for the first episode of new players, if none of them gives a seed
        self.is_seed_drawn = False  # the present episode began with the spare seed
        self.is_closed = False
        self.stopping: Refusal | None = None  # set once the server stops
        self._on_close = on_close
        self._timer: asyncio.TimerHandle | None = None
        self._plays = 0  # commands that the engine has had, by which a timer knows that it is stale

    def __str__(self) -> str:
        return f"world {self.terms.name!r} ({self.terms.env_id})"

    def describe(self, seat: Seat) -> pb.Seat:
        names = self.terms.players
        return pb.Seat(
            world=self.terms.name,
            player=names[seat.player],
            free=[name for at, name in enumerate(names) if at not in self.seats],
            awaited=[names[player] for player in self._awaited()],
            patience=self.terms.patience,
            score=seat.score,
        )

    async def commit(self, change: SavedChange) -> None:
        """Journals a change that has been checked, and applies it."""
        began, plays = time.perf_counter(), self._plays
        self.journal.append(change.SerializeToString())
        try:
            await self.apply(change, began)
        except Exception as error:  # nobody knows what state it left
            cause = str(as_refusal(error))
            for seat in list(self.seats.values()):
                self.host.lose(seat, cause)
            self.close()
            return
        if plays != self._plays:
            self.start_timer()
        if self.journal.needs_checkpoint(time.perf_counter() - began):
            self.host.spawn(self.checkpoint())

    async def apply(self, change: SavedChange, began: float | None = None) -> None:
        """`began` is for the metrics, and a replay has none."""
        name = change.request.WhichOneof("request")
        if name is None:
            await self._step()  # its patience has run out
        elif name == "create_session":
            request = change.request.create_session
            player = self.terms.seat_for(request, self.seats)
            self.seats[player] = Seat(change.session_id, request, self, player)
            self.spare_seed = change.drawn_seed
        else:
            await self._take_request(name, change.request)
        while not self._awaited():
            await (self._step() if self._is_playing() else self._reset())
        for seat in self.seats.values():
            seat.answer_step(None if began is None else time.perf_counter() - began)

    async def remove(self, seat: Seat) -> None:
        async with self.lock:
            if not self.is_closed:
                leaving = pb.PlayRequest(close_session={"session_id": seat.id})
                await self.commit(SavedChange(request=leaving))
                if not self.seats:
                    self.close()

    async def checkpoint(self) -> None:
        async with self.lock:
            await self.write_checkpoint()

    async def write_checkpoint(self) -> None:
        if self.journal.file is not None and not self.is_closed:
            began = time.perf_counter()
            await self.journal.start_anew([await saving.checkpoint(self)], began)

    def start_timer(self, extra_seconds: float = 0.0) -> None:
        """Starts the patience of the players who are due now."""
        self._stop_timer()
        if self.terms.patience is not None and self._is_playing() and self.stopping is None:
            self._timer = asyncio.get_running_loop().call_later(
                self.terms.patience + extra_seconds,
                lambda plays=self._plays: self.host.spawn(self._lose_patience(plays)),  # type: ignore[misc]
            )

    def stop(self, reason: Refusal) -> None:
        """Waiting requests stay in the journal, and clients repeat them to the next server."""
        self.stopping = reason
        self._stop_timer()
        for seat in self.seats.values():
            seat.stop_listening(reason)

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self._stop_timer()
            self.journal.delete()
            if self.match is not None:
                self.match.close()
            self._on_close()

    def _is_playing(self) -> bool:
        return any(seat.is_playing for seat in self.seats.values())

    def _awaited(self) -> list[int]:
        seats, everyone = self.seats, range(len(self.terms.players))
        if self._is_playing():
            due = sorted(player for player, seat in seats.items() if seat.is_due)
            return [player for player in due if not seats[player].has_asked("step")]
        return [each for each in everyone if not (each in seats and seats[each].has_asked("reset"))]

    async def _take_request(self, name: str, message: pb.PlayRequest) -> None:
        request = getattr(message, name)
        (seat,) = (each for each in self.seats.values() if each.id == request.session_id)
        if name == "close_session":
            del self.seats[seat.player]
        else:
            seat.accept(name, request)
        if name == "set_periods":
            seat.set_period()
            if self.match is not None and seat.started[0]:
                self.match.set_timing(seat.player, vars(seat.timing))
        elif name != "step" and seat.is_playing:  # a reset in mid-episode leaves that episode too
            await self._play(commands.Truncate(), left=True)

    async def _reset(self) -> None:
        seats = [self.seats[player] for player in sorted(self.seats)]
        seeds = np.concatenate([seat.waiting.command.seeds for seat in seats if seat.waiting])
        is_new_match = self.match is None or not all(seat.started[0] for seat in seats)
        self.is_seed_drawn = is_new_match and all(seed is None for seed in seeds)
        if self.is_seed_drawn:
            seeds[0] = self.spare_seed
        if is_new_match:
            await self.new_match([seat.request for seat in seats])
        assert self.match is not None
        for seat in seats:
            assert seat.waiting is not None
            seat.waiting.is_played = seat.is_playing = seat.started[0] = True
            seat.untold, seat.missed = None, 0
            self.match.set_timing(seat.player, vars(seat.timing))
        await self._play(commands.Reset(EVERYONE, seeds))

    async def new_match(self, requests: list[pb.CreateSessionRequest]) -> Match:
        if self.match is not None:
            self.match.close()
        self.match = Match(self.terms, requests, self.host.new_batch)
        await self.match.open()
        return self.match

    async def _step(self) -> None:
        """A due player that has not answered idles for one period."""
        assert self.match is not None
        actions, retimed = np.full(len(self.terms.players), IDLE, np.int32), []
        for seat in [seat for seat in self.seats.values() if seat.is_due]:
            seat.is_due = False
            if seat.waiting is None:
                seat.missed += 1
                continue
            seat.waiting.is_played = True
            _, actions[seat.player : seat.player + 1], period, delay = seat.waiting.command
            own = {"period": period, "period_max": period, "action_delay": delay}
            if own := {name: value for name, value in own.items() if value is not None}:
                self.match.set_timing(seat.player, own)
                retimed.append(seat)
        await self._play(commands.StepOrIdle(EVERYONE, actions))
        for seat in retimed:  # a step's own period and delay hold for that step only
            self.match.set_timing(seat.player, vars(seat.timing))

    async def _play(self, command: commands.Change, left: bool = False) -> None:
        assert self.match is not None
        self._plays += 1
        rows = await self.match.play(command)
        drawn_seed = self.spare_seed if self.is_seed_drawn else None
        for player, seat in self.seats.items():
            if seat.is_playing and rows[player].info["due"][0]:
                seat.receive(rows[player], left=left, drawn_seed=drawn_seed)

    async def _lose_patience(self, plays: int) -> None:
        async with self.lock:
            if plays == self._plays and not self.is_closed and self.stopping is None:
                await self.commit(SavedChange())

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
