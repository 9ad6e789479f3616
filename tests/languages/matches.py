"""The conformance file's matches: on PettingZoo one frame at a time, and on a server."""

from functools import partial

import grpc
import numpy as np
from google.protobuf.json_format import ParseDict

from tests.client.worlds.referee import referee
from tests.languages.conformance import FILE, line
from tests.server.sessions.worlds.players import together
from tickwire.v1 import simulation_service_pb2 as pb
from tickwire.v1.tensor import unpack

MATCHES = FILE["matches"]


def expected():
    return [call["expect"] for match in MATCHES for call in _calls_in(match)]


def fill_in(matches):
    for match in matches:
        for call, text in zip(_calls_in(match), play(match), strict=True):
            call["expect"] = text


def _calls_in(match):
    return [call for seat in match["seats"] for call in seat["calls"]]


def _line(observation, reward, terminated, truncated, ticks, left):
    return (
        f"{line([(observation, reward, terminated, truncated, ticks, None)])} {str(left).lower()}"
    )


class _Player:
    """One seat on PettingZoo. Its lines take the place of its calls, except for refusals."""

    def __init__(self, seat):
        self.options = seat["create"].get("options", {})
        self.calls = [call for call in seat["calls"] if "error" not in call.get("expect", "")]
        self.lines, self.frames, self.reward, self.ticks, self.action = [], [], 0, 0, 0

    @property
    def next_call(self):
        return self.calls[len(self.lines)]

    def see(self, ale, screen, truncated=False, left=False):
        frame = ale.getRAM().copy() if "observation" in self.options else screen
        depth = self.options.get("stack", 1)
        self.frames = [*(self.frames or [frame] * depth), frame][-depth:]
        self.lines.append(
            _line(np.stack(self.frames), self.reward, False, truncated, self.ticks, left)
        )
        self.reward = self.ticks = 0


def play(match):
    """PettingZoo's lines. A match is one episode of two players, which ends by truncation."""
    players = [_Player(seat) for seat in match["seats"]]
    if players[0].calls:
        is_swapped = match["seats"][0]["create"].get("player") == "second_0"
        _play_episode(match["seats"][0]["create"], players[::-1] if is_swapped else players)
    return [
        call["expect"] if "error" in call.get("expect", "") else player.lines.pop(0)
        for seat, player in zip(match["seats"], players, strict=True)
        for call in seat["calls"]
    ]


def _play_episode(create, players):
    env = referee(create["envId"], max_cycles=create["options"].get("maxEpisodeTicks", 100_000))
    seeds = [each.next_call["reset"].get("seed") for each in players]
    screen = env.reset(seed=int(next(filter(None, seeds))))[0]["first_0"]
    tick, ale = 0, env.unwrapped.ale
    while env.agents:
        due = [each for each in players if tick % each.options["decisionPeriod"][0] == 0]
        for player in due:
            player.see(ale, screen)
        if leavers := [each for each in due if "closeSession" in each.next_call]:
            for player in players:
                player.lines.append("ok") if player in leavers else player.see(
                    ale, screen, True, True
                )
            return
        for player in due:
            (player.action,) = player.next_call["step"]["actions"]
        names = env.agents
        screens, rewards, *_ = env.step({n: p.action for n, p in zip(names, players, strict=True)})
        screen, tick = screens["first_0"], tick + 1
        for name, player in zip(names, players, strict=True):
            player.reward, player.ticks = player.reward + rewards[name], player.ticks + 1
    for player in players:
        player.see(ale, screen, truncated=True)


def play_on(stub, match):
    """The lines of a client that has only the generated stubs."""

    def call(name, fields):
        rpc = name[0].upper() + name[1:]
        try:
            return getattr(stub, rpc)(ParseDict(fields, getattr(pb, f"{rpc}Request")()))
        except grpc.RpcError as error:
            return f"error {error.code().value[0]}"

    def text(reply):
        if isinstance(reply, str) or not hasattr(reply, "outcome"):
            return reply if isinstance(reply, str) else "ok"
        outcome, info = reply.outcome, reply.outcome.info
        columns = outcome.rewards, outcome.terminated, outcome.truncated, info.ticks, info.left
        return _line(unpack(outcome.observations)[0], *(column[0] for column in columns))

    def play_seat(created, calls):
        if isinstance(created, str):
            return [created]
        requests = (next(iter(each.items())) for each in calls)
        return [text(call(n, fields | {"sessionId": created.session_id})) for n, fields in requests]

    seats = [(call("createSession", each["create"]), each["calls"]) for each in match["seats"]]
    lines = together(*(partial(play_seat, *seat) for seat in seats))
    for created, _ in seats:
        if not isinstance(created, str):
            call("closeSession", {"sessionId": created.session_id})
    return [each for own in lines for each in own]
