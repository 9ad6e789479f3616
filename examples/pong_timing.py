"""What is a quicker reaction worth in Pong? Two copies of one scripted player find out.

    python examples/pong_timing.py --out runs/pong

It draws a heat map of the score over both players' decision periods, and one over their delays.
It needs the extra `sweep`. docs/pong-study.md has the method and the results.
"""

import argparse
import csv
import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import tickwire
from tickwire.sweep import FEWEST_SEEDS, interquartile_mean, interval

STUDIES = {"decision_period": (1, 2, 4, 8, 16), "action_delay": (0, 8, 16, 32, 48)}
USUAL_TIMING = {"decision_period": 2, "action_delay": 0}  # for the option that is not varied

# Pong plays alike under every seed. Sticky actions and a random aim make the games differ.
STICKINESS = 0.25
LARGEST_AIM = 8  # from the paddle's middle; it reaches about 12 to each side

# Places in Pong's RAM. A pair is for the first player, who is on the right, and the second.
POINTS, PADDLE_Y = np.array([14, 13]), np.array([51, 50])
BALL_X, BALL_Y, BALL_DOWNWARD_SPEED, BALL_LEFTWARD_SPEED = 49, 54, 56, 58
BALL_SLOPE = 67  # Under 128, as after a serve, the ball moves up or down twice as fast.

# The court, in the units of the ball's position, as measured in play.
PADDLE_X = np.array([187, 69])
TOP_WALL, BOTTOM_WALL = 47, 204
PADDLE_MIDDLE = 5  # below its position in RAM
PADDLE_SPEED = 5.7  # for each tick in which it is moved
PADDLE_LAG = 4  # ticks by which it follows the controller

# By whether FIRE is pressed, and by the move: up, none or down.
ACTIONS = np.array([[2, 0, 3], [4, 1, 5]])


class ScriptedPlayers:
    """Every agent of a batch. Each moves its paddle to where the ball will arrive.

    A player allows for its moves that do not show yet. Otherwise any delay would make it swing to
    and fro, and the study would measure that mistake.
    """

    def __init__(self, periods: np.ndarray, delays: np.ndarray, rng: np.random.Generator) -> None:
        self._periods = periods
        # For each of a player's latest moves, newest first: how many of its ticks do not show yet.
        ages = np.arange((delays + PADDLE_LAG).max() // periods.min() + 1) * periods[:, None]
        self._unseen_ticks = np.clip(delays[:, None] + PADDLE_LAG - ages, 0, periods[:, None])
        self._moves = np.zeros(ages.shape, int)
        self._generators = rng.spawn(len(periods))
        self._aims = np.zeros(len(periods))
        self._was_coming = np.zeros(len(periods), bool)

    def act(self, agents: np.ndarray, ram: np.ndarray) -> np.ndarray:
        paddle = ram[np.arange(len(ram)), PADDLE_Y[agents % 2]] + float(PADDLE_MIDDLE)
        unseen = (self._moves[agents] * self._unseen_ticks[agents]).sum(1)
        ticks_away = (self._targets(agents, ram) - paddle) / PADDLE_SPEED - unseen
        # A move lasts a whole period, so it helps only if the target is over half of that away.
        moves = np.sign(ticks_away).astype(int) * (abs(ticks_away) > self._periods[agents] / 2)
        self._moves[agents] = np.column_stack([moves, self._moves[agents, :-1]])
        serves = ram[:, BALL_Y] == 0
        return ACTIONS[serves.astype(int), moves + 1]

    def _targets(self, agents: np.ndarray, ram: np.ndarray) -> np.ndarray:
        """Where the ball will arrive, or the middle of the court if it is not coming."""
        down, left = ram[:, [BALL_DOWNWARD_SPEED, BALL_LEFTWARD_SPEED]].astype(np.int8).T
        down = np.where(ram[:, BALL_SLOPE] < 128, 2 * down, down)
        ticks_to_go = (ram[:, BALL_X] - PADDLE_X[agents % 2]) / np.where(left, left, np.inf)
        is_coming = (ram[:, BALL_Y] > 0) & (ticks_to_go > 0)
        for agent in agents[is_coming & ~self._was_coming[agents]]:
            self._aims[agent] = self._generators[agent].uniform(-LARGEST_AIM, LARGEST_AIM)
        self._was_coming[agents] = is_coming
        arrival = reflected(ram[:, BALL_Y] + down * ticks_to_go) + self._aims[agents]
        middle = (TOP_WALL + BOTTOM_WALL) / 2
        return np.where(is_coming, arrival.clip(TOP_WALL, BOTTOM_WALL), middle)


def reflected(y: np.ndarray) -> np.ndarray:
    """Where a ball is after its bounces, if it would be at `y` with no walls."""
    height = BOTTOM_WALL - TOP_WALL
    return BOTTOM_WALL - abs((y - TOP_WALL) % (2 * height) - height)


def play(option: str, seats: np.ndarray, ticks: int, rng: np.random.Generator) -> np.ndarray:
    """The right player's points less the left's, in one game for each row of `seats`.

    A row has the values of `option` for the right and the left.
    """
    periods, delays = (
        seats.ravel() if name == option else np.full(seats.size, USUAL_TIMING[name])
        for name in ("decision_period", "action_delay")
    )
    players = ScriptedPlayers(periods, delays, rng)
    leads, playing = np.zeros(len(seats), int), seats.size
    with tickwire.make_vec(
        "atari/pong_v3",
        seats.size,
        autoreset_mode="Disabled",
        observation="ram",
        max_episode_ticks=ticks,
        decision_period=periods.tolist(),
        action_delay=delays.tolist(),
        repeat_action_probability=STICKINESS,
    ) as envs:
        envs.async_reset(seed=int(rng.integers(2**31)))
        while playing:
            ram, _, terminated, truncated, info = envs.recv()
            agents, ended = info["env_id"], terminated | truncated
            # The rewards would also count PettingZoo's penalty for a late serve.
            leads[agents // 2] = ram[:, POINTS] @ [1, -1]
            playing -= ended.sum()
            if not ended.all():
                envs.send(players.act(agents[~ended], ram[~ended]), agents[~ended])
    return leads


class Match(NamedTuple):
    """Two settings against each other. For each seed, each plays one game on either side."""

    first: int
    second: int
    lead_on_right: np.ndarray  # the first's points less the second's, for each seed
    lead_on_left: np.ndarray

    def summary(self) -> np.ndarray:
        """The first's lead and the ends of its interval. Averaging both sides cancels a seat's."""
        return with_interval((self.lead_on_right + self.lead_on_left) / 2)


def with_interval(values: np.ndarray) -> np.ndarray:
    return np.array([interquartile_mean(values), *interval(values)])


def run_study(option: str, seeds: int, ticks: int, rng: np.random.Generator) -> list[Match]:
    """Equal settings meet too, as a control whose true lead is 0."""
    pairs = list(itertools.combinations_with_replacement(STUDIES[option], 2))
    seats = np.repeat([(pair, pair[::-1]) for pair in pairs], seeds, axis=1).reshape(-1, 2)
    leads = play(option, seats, ticks, rng).reshape(-1, 2, seeds)
    return [Match(*pair, right, -left) for pair, (right, left) in zip(pairs, leads, strict=True)]


def draw(option: str, matches: list[Match], path: Path) -> None:
    values, name = STUDIES[option], option.partition("_")[2]
    cells = np.zeros((len(values), len(values), 3))
    for match in matches:
        row, column = values.index(match.first), values.index(match.second)
        lead, low, high = match.summary()
        cells[column, row] = -lead, -high, -low  # the same games, from the other player's side
        cells[row, column] = lead, low, high
    figure = Figure((7.4, 6), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(cells[..., 0], cmap="RdBu", vmin=-21, vmax=21)
    for row, column in np.ndindex(cells.shape[:2]):
        lead, low, high = cells[row, column]
        style: dict[str, Any] = {"ha": "center", "color": "white" if abs(lead) > 12 else "black"}
        weight = "normal" if low <= 0 <= high else "bold"
        axes.text(column, row - 0.04, signed(lead), size=13, weight=weight, **style)
        spread = f"{signed(low)} to {signed(high)}" if low < high else "no spread"
        axes.text(column, row + 0.2, spread, size=8, **style)
    axes.set_xticks(range(len(values)), map(str, values))
    axes.set_yticks(range(len(values)), map(str, values))
    axes.set(xlabel=f"the opponent's {name}, in ticks", ylabel=f"the player's {name}, in ticks")
    axes.set_title(
        f"The player's lead in Pong, by {name}\ninterquartile mean of "
        f"{len(matches[0].lead_on_right)} seeds, with a 95 % interval; bold if that excludes 0",
        size=10,
    )
    figure.colorbar(image, label="points ahead at the end of a game", shrink=0.8)
    figure.savefig(path, dpi=110)


def signed(points: float) -> str:
    return f"{points:+z.1f}".replace("-", "−")


def print_table(option: str, matches: list[Match]) -> None:
    print(f"\n{option}: the lead, with its 95 % interval; then the lead of whoever is on the right")
    for match in matches:
        seat = with_interval((match.lead_on_right - match.lead_on_left) / 2)
        cells = ("{:>6} ({} to {})".format(*map(signed, each)) for each in (match.summary(), seat))
        print(f"{match.first:>3} against {match.second:<3}", *(f"{cell:26}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--seeds", type=int, default=16, help="pairs of games for each cell")
    parser.add_argument("--ticks", type=int, default=7200, help="a game's limit, at 60 a second")
    parser.add_argument("--seed", type=int, default=0, help="from which every game's is drawn")
    args = parser.parse_args()
    if args.seeds < FEWEST_SEEDS or args.ticks < 1 or args.seed < 0:
        parser.error(f"use --seeds of at least {FEWEST_SEEDS}, --ticks of 1 and --seed of 0")
    args.out.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(args.seed)
    for option in STUDIES:
        matches = run_study(option, args.seeds, args.ticks, rng)
        print_table(option, matches)
        draw(option, matches, args.out / f"{option}.png")
        with (args.out / f"{option}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(Match._fields)
            for first, second, *leads in matches:
                writer.writerows((first, second, *pair) for pair in zip(*leads, strict=True))
    print(f"\nThe heat maps and every game's result are in {args.out}.")


if __name__ == "__main__":
    main()
