// A console with a game in it, driven as ale-py drives one: loaded, reset, and played by the tick.
// A game for several players is driven as multi-agent-ale-py drives it, which PettingZoo uses.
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
    Input held_action; // what sticky actions repeat
    Screens screens;
} State;

// What a game for several players needs besides. It takes the place of the State's `paddle` and
// `held_action`, and follows the State in a snapshot of such a game.
typedef struct {
    Standings standings;
    int32_t paddles[MOST_PLAYERS];
    Input held_actions[MOST_PLAYERS];
    int32_t count;
    int32_t is_tall; // the game has more than PAL_HEIGHT rows
} Players;

typedef struct {
    State state;
    Players players;
    // A tall game's first screen takes the room of both in the State, so its second is here.
    uint8_t tall_screen[SCREEN_BYTES];
    Undrawn undrawn;
} Console;

// A game with its ROM. Its consoles share it.
typedef struct {
    const Game *game;
    Hardware hardware;
    Hardware before_detection; // the same as NTSC, on which a game runs until it is found to be PAL
    // For one player, power-on does not depend on the seed, so it is run once for every load.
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
    Screens *screens = &console->state.screens;
    uint8_t *second = console->players.is_tall ? console->tall_screen : screens->pixels[1];
    return (Display){
        &console->state.machine, screens, &console->undrawn, {(uint8_t *)screens->pixels, second}};
}

// Finds out whether the game is PAL. The console is only borrowed.
void power_on(GameInfo *info, Console *console, int difficulty);

// ale-py's `loadROM` and `reset_game`. Between them, set the state's mode and difficulty, and the
// count of players if the game has several.
void console_load(GameInfo *info, Console *console, Stickiness stickiness, uint32_t seed);
void console_reset(GameInfo *info, Console *console, Stickiness stickiness);

// ale-py's `act` for one player, which returns the reward.
int32_t console_act(GameInfo *info, Console *console, Stickiness stickiness, Input input,
                    bool draws);
// The same with an input for each of several players. Their rewards are in the standings.
void world_act(GameInfo *info, Console *console, Stickiness stickiness, const Input *inputs,
               bool draws);

// The two draws of one player's tick, which ale-py makes even when the game is over.
void draw_for_tick(State *state, Stickiness stickiness, Input input);

// Whether the core can run from this state without leaving its own memory.
bool state_is_valid(const GameInfo *info, const State *state);
bool players_are_valid(const GameInfo *info, const Players *players, int count);

// How many bytes from the start of a Console are its snapshot.
size_t snapshot_bytes(const GameInfo *info);

// For the irregular selections.
void press_select(Resetting *resetting, int frames);
void press_reset(Resetting *resetting);
void act_in_reset(Resetting *resetting, Action action);
