// A console with a game in it, driven as ale-py drives one: loaded, reset, and played by the tick.
#pragma once

#include "frame.h"
#include "games/game.h"
#include "twister.h"

// A console's whole state. It has no pointers and no padding, and a snapshot is a copy of it. So
// any change to its layout is a new version of the snapshot format.
typedef struct {
    Machine machine;
    Twister console_generator; // for RAM at power-on, and the timer at each reset
    Twister action_generator;  // for sticky actions
    Progress progress;
    int32_t paddle; // the player's resistance
    int32_t frame_number;
    int32_t episode_frame_number;
    int32_t mode;
    uint32_t difficulty;
    uint32_t held_action; // what sticky actions repeat
    Screens screens;
} State;

typedef struct {
    State state;
    Undrawn undrawn;
} Console;

// A game with its ROM. Its consoles share it.
typedef struct {
    const Game *game;
    Hardware hardware;
    // Power-on does not depend on the seed, so it is run once, and every load starts from here.
    Machine powered_on;
    Twister generator_after_power_on;
} GameInfo;

// The chance that a tick keeps the held action, as a bound on a draw of 32 bits.
typedef uint64_t Stickiness;

// A reset in progress.
typedef struct Resetting {
    GameInfo *info;
    Console *console;
    Stickiness stickiness;
    int frames_left; // odd RAM could keep a menu from ever answering, so a reset gives up
} Resetting;

INLINE Display display_of(Console *console) {
    return (Display){&console->state.machine, &console->state.screens, &console->undrawn};
}

// Finds out whether the game is PAL. The console is only borrowed.
void power_on(GameInfo *info, Console *console, int difficulty);

// ale-py's `loadROM`, `reset_game` and `act`, which returns the reward.
void console_load(GameInfo *info, Console *console, Stickiness stickiness, uint32_t seed);
void console_reset(GameInfo *info, Console *console, Stickiness stickiness);
int32_t console_act(GameInfo *info, Console *console, Stickiness stickiness, Action action,
                    bool draws);

// The two draws of one tick, which ale-py makes even when the game is over.
void draw_for_tick(State *state, Stickiness stickiness, Action action);

// Whether the core can run from this state without leaving its own memory.
bool state_is_valid(const GameInfo *info, const State *state);

// For the irregular selections.
void press_select(Resetting *resetting, int frames);
void press_reset(Resetting *resetting);
void act_in_reset(Resetting *resetting, Action action);
