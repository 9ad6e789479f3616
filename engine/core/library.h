// What the library exports. `simulations/atari/library.py` declares the same.
//
// `which` names `count` agents, and arrays of arguments have an entry for each. Agent i is player
// i % players of console i / players. What seeds, resets or advances a console names all its
// players, in order. A function that takes `job` has a task for each console: see `define_job`. Its
// arrays must outlive the job.
#pragma once

#include "console/console.h"
#include "pictures/pictures.h"
#include "stacks.h"
#include "threads/pool.h"

typedef struct {
    int32_t console_bytes; // a caller provides that much memory for each, zeroed and aligned to 8
    int32_t state_bytes;   // the length of its snapshot, with which that memory starts
    int32_t ram_offset;    // where its 128 bytes of RAM are among them
    // Where these fields of the State are. The action generator is followed by the progress.
    int32_t action_generator_offset, progress_offset, frame_number_offset, held_action_offset;
    int32_t height;
    int32_t is_pal;
    uint32_t actions;       // a bit for each that the game uses
    uint32_t legal_actions; // and for each that it takes
    uint32_t difficulties;
    Palette palette;
} Facts;

// Some consoles of one game, and the arrays in which their players' status is kept up to date.
typedef struct {
    GameInfo *info;
    Console *consoles;
    Pictures *pictures; // NULL if agents observe the RAM
    Stickiness stickiness;
    int32_t mode;        // or -1 for the game's own
    int32_t difficulty;  // likewise
    int32_t max_ticks;   // an episode is truncated there
    int32_t drawn_ticks; // how many ticks at the end of an advance make the picture: 0, 1 or 2
    int32_t players;     // at each console
    Input absent_input;  // played for one of several players whose episode has ended
    int32_t *episode_ticks, *frame_numbers, *lives;
    int32_t *ticks_run; // in the last advance
    double *rewards;    // the sum over the last advance
    double *scores;     // the sum over the episode
    bool *terminated, *truncated, *ended, *had_event;
} Batch;

enum {
    STOP_ON_REWARD = 1,
    STOP_ON_LOST_LIFE = 2,
    STOP_ON_DEPARTURE = 4 // one of several players is out
};

// Whether this processor can run the build of the library that uses AVX2.
EXPORTED bool tw_has_avx2(void);

// NULL if the game is unknown, the ROM too short, or memory short. For a ROM that is not the game's
// own, name its type of cartridge.
EXPORTED GameInfo *tw_open(const char *game, const uint8_t *rom, size_t size, const char *cartridge,
                           bool for_several_players);
EXPORTED void tw_close(GameInfo *info);
EXPORTED void tw_describe(const GameInfo *info, Facts *facts);
EXPORTED int tw_next_mode(const GameInfo *info, int after); // -1 if there is none

// Loads the game afresh, as Gymnasium does for a seeded reset. A reset must follow.
EXPORTED void tw_seed(void *job, const Batch *batch, const intptr_t *which, int count,
                      const uint32_t *seeds);
EXPORTED void tw_reset(void *job, const Batch *batch, const intptr_t *which, int count);
// Holds each action for its ticks, or until the episode ends or an event in `stop_on` happens.
// A console with several players runs the fewest ticks that any of them who is still in has.
// With `stacks`, which are only for single players, each task then pushes its frame and copies its
// stack to its position in `out`.
EXPORTED void tw_advance(void *job, const Batch *batch, const intptr_t *which, int count,
                         const Input *actions, const int32_t *ticks, int stop_on,
                         const Stacks *stacks, uint8_t *out, const intptr_t *positions);
// Makes the sticky draws of ticks that are not played.
EXPORTED void tw_spend_draws(const Batch *batch, const intptr_t *which, int count,
                             const int32_t *ticks);

// The colour numbers on a console's screen. They hold until it next runs.
EXPORTED const uint8_t *tw_screen(const Batch *batch, int agent);
// Writes a console's screen in gray or RGB, which is what ale-py's `getScreen…` calls give.
EXPORTED void tw_colour_screen(const Batch *batch, int agent, const uint8_t *colours, int channels,
                               uint8_t *out);
// Writes each picture to its slot of `out`, pooled with the tick before where `pooled` is set.
EXPORTED void tw_write_pictures(void *job, const Batch *batch, const intptr_t *which, int count,
                                const bool *pooled, uint8_t *out, const intptr_t *slots);

// Call the first before copying states out. Call the last after copying valid ones in.
EXPORTED void tw_complete_states(const Batch *batch, const intptr_t *which, int count);
EXPORTED bool tw_state_is_valid(const Batch *batch, const Console *saved, int32_t episode_ticks);
EXPORTED void tw_adopt_states(const Batch *batch, const intptr_t *which, int count);
// See `read_ale_state`. A negative `held_action` leaves the console's as it is.
EXPORTED bool tw_read_ale_state(const Batch *batch, int console, const uint8_t *bytes, size_t size,
                                int held_action);

EXPORTED Pictures *tw_new_pictures(int consoles, int rows, bool is_pal, int channels, int width,
                                   int height);
EXPORTED void tw_free_pictures(Pictures *pictures);
// For screens from another emulator.
EXPORTED void tw_write_picture(Pictures *pictures, int console, const uint8_t *screen,
                               const uint8_t *other, uint8_t *out);
