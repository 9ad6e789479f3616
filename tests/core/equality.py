"""The core against ale-py, tick by tick: `python -m tests.core.equality TICKS [GAME ...]`.

Each game gets that many ticks of random play, spread over its difficulties and some of its modes.
A fortieth as many each go to play with odd values put into RAM, to the rules alone on any RAM,
and to a game played by a search.
"""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.core.cartridges import idle_cartridge
from tests.core.twins import GAMES, ONLY, Twins, advance, game_info_of, load, one_console

# Halting takes a restore, which loses part of what these games' rules remember in ale-py.
BROKEN_BY_RESTORING = {"chopper_command", "hangman", "miniature_golf"}
EDGE_VALUES = (0, 0, 1, 2, 3, 5, 9, 0x0A, 0x0F, 0x10, 0x15, 0x7F, 0x80, 0x99, 0xFE, 0xFF, 0xFF)


def held_actions(dice):
    """Random actions, some of them held, since some games go nowhere if they never are."""
    while True:
        yield from [dice.randrange(18)] * dice.choice([1, 1, 2, 4, 4, 20])


def variations(game_info, count, dice):
    """The last and the first mode, then others, each with the next difficulty."""
    modes = [game_info.modes[-1], game_info.modes[0], *dice.choices(game_info.modes, k=count)]
    first = dice.randrange(4)
    for number, mode in enumerate(modes[:count]):
        yield {
            "mode": mode,
            "difficulty": game_info.difficulties[(first + number) % len(game_info.difficulties)],
            "stickiness": (0.25, 0.0, 0.25, 0.6)[number % 4],
            "shown_ticks": number % 2,  # at 0, a frame is drawn only after the fact
        }


def play_on(twins, ticks, dice):
    """Random play, with one reset in mid-game. Returns how many games ended."""
    actions, early_reset, endings = held_actions(dice), dice.randrange(ticks), 0
    for tick in range(ticks):
        if twins.is_over or tick == early_reset:
            endings += twins.is_over
            twins.reset()
        twins.tick(next(actions))
        if tick % 250 == 249:
            twins.compare_whole_state()
    return endings


def play_randomly(game_info, ticks, loads, dice):
    return sum(
        play_on(Twins(game_info, dice.getrandbits(32), **settings), ticks // loads, dice)
        for settings in variations(game_info, loads, dice)
    )


def play_comparing_whole_states(game_info, dice):
    twins = Twins(game_info, dice.getrandbits(32), shown_ticks=dice.randrange(2))
    for tick in range(60):
        if tick == 40:
            twins.reset()
        twins.tick(dice.randrange(18), screen=False)
        twins.compare_whole_state()
        twins.compare(screen=True)


def judge_any_ram(game_info, ticks, dice, folder):
    """With the processor halted, the rules see just the RAM given."""
    if game_info.game in BROKEN_BY_RESTORING:
        twins = Twins(idle_cartridge(game_info.game, folder, game_info.library), 0)
        start_again = twins.reset
    else:
        twins = Twins(game_info, 0, mode=dice.choice(game_info.modes))
        start_again = partial(twins.restore, twins.halt())
    for tick in range(ticks):
        if twins.is_over:
            start_again()
        few = dice.sample(EDGE_VALUES, 2) + dice.choices([0, dice.randrange(256)], k=2)
        places = range(128) if tick % 3 == 0 else dice.sample(range(128), 24)
        twins.set_ram({at: dice.choice(few) for at in places})
        twins.tick(0, screen=False)


def play_with_odd_ram(twins, ticks, dice):
    """Reaches scores, levels and endings that play would not, and makes some games crash."""
    actions, endings = held_actions(dice), 0
    # A reset can hang ale-py once RAM is odd, so each trial starts from RAM as a game leaves it.
    for _ in range(ticks // 20):
        sound = dict(enumerate(twins.ale.getRAM().tolist()))
        places = dice.sample(range(128), dice.choice([2, 8, 24]))
        twins.set_ram({at: dice.choice([*EDGE_VALUES, dice.randrange(256)]) for at in places})
        for _ in range(20):
            if not twins.is_over:
                twins.tick(next(actions))
        twins.compare_whole_state()
        twins.set_ram(sound)
        if twins.is_over or dice.random() < 0.1:
            endings += twins.is_over
            twins.reset()
    return endings


def play_by_search(twins, ticks, dice, *, futures=4, length=60):
    """Tries futures on the core and plays the best on both, to get far. Returns the score."""
    scout, score = one_console(twins.game_info, **vars(twins.core.settings) | {"shown_ticks": 0}), 0
    choices = twins.game_info.actions(False)

    def worth(plan):
        load(scout, twins.core.save(ONLY))
        reward = sum(advance(scout, action, length // 6) for action in plan)
        return scout.status.lives[0], reward

    for _ in range(ticks // length):
        plan = max((dice.choices(choices, k=12) for _ in range(futures)), key=worth)
        for tick in range(length):
            if twins.is_over:
                twins.reset()
            score += twins.tick(plan[tick * 6 // length], screen=dice.random() < 0.3)
    twins.compare_whole_state()
    return score


def main(ticks, games):
    for game in games:
        game_info, dice = game_info_of(game), random.Random(game)
        endings = play_randomly(game_info, ticks, 8, dice)
        forced = play_with_odd_ram(Twins(game_info, 1), ticks // 40, dice)
        with tempfile.TemporaryDirectory() as folder:
            judge_any_ram(game_info, ticks // 40, dice, Path(folder))
        score = play_by_search(Twins(game_info, 2), ticks // 40, dice)
        print(f"{game}: equal; {endings} endings, {forced} with odd RAM; search scored {score}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:] or GAMES)
