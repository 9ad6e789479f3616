#include "library.h"
#include "console/ale_state.h"

#include <stdlib.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    USUAL_FIRST_LINE = 34,
    USUAL_HEIGHT = 210,
    ALL_ACTIONS = (1 << ACTION_COUNT) - 1
};

bool tw_has_avx2(void) {
#ifdef __x86_64__
    const unsigned BASIC = bit_OSXSAVE | bit_AVX | bit_POPCNT;
    const unsigned EXTENDED = bit_AVX2 | bit_BMI | bit_BMI2;
    const unsigned SYSTEM_SAVES_VECTORS = 6;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & BASIC) != BASIC) {
        return false;
    }
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & SYSTEM_SAVES_VECTORS) == SYSTEM_SAVES_VECTORS &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & EXTENDED) == EXTENDED;
#else
    return false;
#endif
}

static const Game *find_game(const char *name) {
    for (int i = 0; i < GAME_COUNT; i++) {
        if (strcmp(GAMES[i].name, name) == 0) {
            return &GAMES[i];
        }
    }
    return NULL;
}

static CartridgeType find_cartridge(const char *name) {
    CartridgeType type = 0;
    while (type < CART_TYPES && strcmp(SCHEMES[type].name, name) != 0) {
        type++;
    }
    return type;
}

GameInfo *tw_open(const char *name, const uint8_t *rom, size_t size, const char *cartridge) {
    const Game *game = find_game(name);
    if (!game) {
        return NULL;
    }
    CartridgeType type = cartridge ? find_cartridge(cartridge) : game->cartridge;
    if (type == CART_TYPES || size < (size_t)SCHEMES[type].rom_bytes) {
        return NULL;
    }
    GameInfo *info = calloc(1, sizeof *info);
    Console *console = calloc(1, sizeof *console);
    if (info && console) {
        info->game = game;
        info->hardware.rom.type = type;
        memcpy(info->hardware.rom.bytes, rom, (size_t)SCHEMES[type].rom_bytes);
        info->hardware.television = (Television){
            .first_line = game->first_line ? game->first_line : USUAL_FIRST_LINE,
            .height = game->height ? game->height : USUAL_HEIGHT,
            .has_bar = !game->lacks_bar,
        };
        power_on(info, console, cartridge ? 0 : game->power_on_difficulty);
    } else {
        free(info);
        info = NULL;
    }
    free(console);
    return info;
}

void tw_close(GameInfo *info) {
    for (int layout = 0; layout < MOST_LAYOUTS; layout++) {
        free(info->hardware.windows[layout]);
    }
    free(info);
}

void tw_describe(const GameInfo *info, Facts *facts) {
    const Game *game = info->game;
    *facts = (Facts){
        .console_bytes = sizeof(Console),
        .state_bytes = sizeof(State),
        .ram_offset = offsetof(State, machine.ram) + RAM_START,
        .height = info->hardware.television.height,
        .is_pal = info->hardware.television.is_pal,
        .actions = game->actions ? game->actions : ALL_ACTIONS,
        .difficulties = game->difficulties ? game->difficulties : 1,
    };
    for (Action action = 0; action < ACTION_COUNT; action++) {
        facts->legal_actions |= (uint32_t)!(game->ignores_fire && action_fires(action)) << action;
    }
    make_palette(&facts->palette, facts->is_pal);
}

int tw_next_mode(const GameInfo *info, int after) {
    const Game *game = info->game;
    int last = larger(game->modes[0].last, larger(game->modes[1].last, game->modes[2].last));
    for (int mode = after + 1; mode <= last; mode++) {
        if (has_mode(game, mode)) {
            return mode;
        }
    }
    return -1;
}

static void publish_status(const Batch *batch, intptr_t console) {
    const State *state = &batch->consoles[console].state;
    batch->episode_ticks[console] = state->episode_frame_number;
    batch->frame_numbers[console] = state->frame_number;
    batch->lives[console] = lives_shown(batch->info->game, &state->progress);
    batch->terminated[console] = state->progress.is_over;
    batch->truncated[console] = state->episode_frame_number >= batch->max_ticks;
    batch->ended[console] = batch->terminated[console] || batch->truncated[console];
}

static int32_t mode_of(const Batch *batch) {
    return batch->mode < 0 ? batch->info->game->modes[0].first : batch->mode;
}

// The arguments of every kind of job. Each kind uses some of them.
typedef struct {
    Job job;
    const Batch *batch;
    const intptr_t *which;
    const uint32_t *seeds;
    const uint8_t *actions;
    const int32_t *ticks;
    int stop_on;
    const bool *pooled;
    const Stacks *stacks;
    uint8_t *out;
    const intptr_t *positions; // in `out`
} ConsoleJob;
_Static_assert(sizeof(ConsoleJob) <= JOB_BYTES, "Python provides too little memory for a job");

static void seed_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    const Batch *batch = job->batch;
    Console *console = &batch->consoles[job->which[task]];
    console_load(batch->info, console, batch->stickiness, job->seeds[task]);
    console->state.mode = mode_of(batch);
    console->state.difficulty = (uint32_t)larger(batch->difficulty, 0);
}

void tw_seed(void *memory, const Batch *batch, const intptr_t *which, int count,
             const uint32_t *seeds) {
    ConsoleJob job = {{seed_task, count}, batch, which, .seeds = seeds};
    define_job(memory, &job.job, sizeof job);
}

static void reset_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    const Batch *batch = job->batch;
    intptr_t index = job->which[task];
    console_reset(batch->info, &batch->consoles[index], batch->stickiness);
    batch->scores[index] = 0;
    publish_status(batch, index);
}

void tw_reset(void *memory, const Batch *batch, const intptr_t *which, int count) {
    ConsoleJob job = {{reset_task, count}, batch, which};
    define_job(memory, &job.job, sizeof job);
}

static void advance_one(const Batch *batch, intptr_t index, Action action, int ticks, int stop_on) {
    Console *console = &batch->consoles[index];
    double total = 0;
    int events = 0;
    int run = 0;
    for (; run < ticks && !batch->ended[index] && !(events & stop_on); run++) {
        int32_t lives = batch->lives[index];
        bool draws = ticks - run <= batch->drawn_ticks;
        int32_t reward = console_act(batch->info, console, batch->stickiness, action, draws);
        publish_status(batch, index);
        events =
            (reward ? STOP_ON_REWARD : 0) | (batch->lives[index] < lives ? STOP_ON_LOST_LIFE : 0);
        total += reward;
    }
    batch->had_event[index] = events & stop_on;
    batch->ticks_run[index] = run;
    batch->rewards[index] = total;
    batch->scores[index] += total;
}

static void write_frame(const Batch *batch, intptr_t index, bool is_pooled, uint8_t *out) {
    Console *console = &batch->consoles[index];
    if (!batch->pictures) {
        memcpy(out, console->state.machine.ram + RAM_START, RAM_BYTES);
        return;
    }
    Hardware *hardware = &batch->info->hardware;
    const uint8_t *screen = current_screen(hardware, display_of(console));
    const uint8_t *other =
        is_pooled ? screen_of_call_before(hardware, display_of(console)) : screen;
    write_picture(batch->pictures, (int)index, screen, other, out);
}

static void advance_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    const Batch *batch = job->batch;
    intptr_t index = job->which[task];
    advance_one(batch, index, job->actions[task], job->ticks[task], job->stop_on);
    if (job->stacks) {
        // This is the rule of `Sensor.at_decision`, which redoes the frame where it knows better.
        bool is_pooled =
            batch->drawn_ticks > 1 && batch->ticks_run[index] > 1 && !batch->ended[index];
        write_frame(batch, index, is_pooled, push_frame(job->stacks, index));
        copy_stack(job->stacks, index, job->out, job->positions ? job->positions[task] : task);
    }
}

void tw_advance(void *memory, const Batch *batch, const intptr_t *which, int count,
                const uint8_t *actions, const int32_t *ticks, int stop_on, const Stacks *stacks,
                uint8_t *out, const intptr_t *positions) {
    ConsoleJob job = {
        {advance_task, count}, batch,          which,
        .actions = actions,    .ticks = ticks, .stop_on = stop_on,
        .stacks = stacks,      .out = out,     .positions = positions,
    };
    define_job(memory, &job.job, sizeof job);
}

void tw_spend_draws(const Batch *batch, const intptr_t *which, int count, const int32_t *ticks) {
    for (int i = 0; i < count; i++) {
        for (int tick = 0; tick < ticks[i]; tick++) {
            draw_for_tick(&batch->consoles[which[i]].state, batch->stickiness, NOOP);
        }
    }
}

const uint8_t *tw_screen(const Batch *batch, int console) {
    return current_screen(&batch->info->hardware, display_of(&batch->consoles[console]));
}

void tw_colour_screen(const Batch *batch, int console, const uint8_t *colours, int channels,
                      uint8_t *out) {
    const uint8_t *screen = tw_screen(batch, console);
    int pixels = batch->info->hardware.television.height * SCREEN_WIDTH;
    // Most runs of eight pixels have one colour, so their bytes are made once and then copied.
    uint8_t run[3 * sizeof(uint64_t)] = {0};
    uint64_t before = 0; // colour 0 is black
    for (int at = 0; at < pixels; at += sizeof before) {
        uint64_t numbers;
        memcpy(&numbers, screen + at, sizeof numbers);
        for (size_t x = 0; numbers != before && x < sizeof before; x++) {
            for (int channel = 0; channel < channels; channel++) {
                run[x * channels + channel] = colours[screen[at + x] * channels + channel];
            }
        }
        before = numbers;
        if (channels == 1) {
            memcpy(out + at, run, sizeof before);
        } else {
            memcpy(out + 3 * at, run, sizeof run);
        }
    }
}

static void picture_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    size_t bytes = job->batch->pictures ? job->batch->pictures->result_bytes : RAM_BYTES;
    uint8_t *out = job->out + (size_t)job->positions[task] * bytes;
    write_frame(job->batch, job->which[task], job->pooled && job->pooled[task], out);
}

void tw_write_pictures(void *memory, const Batch *batch, const intptr_t *which, int count,
                       const bool *pooled, uint8_t *out, const intptr_t *slots) {
    ConsoleJob job = {{picture_task, count}, batch,      which,
                      .pooled = pooled,      .out = out, .positions = slots};
    define_job(memory, &job.job, sizeof job);
}

void tw_complete_states(const Batch *batch, const intptr_t *which, int count) {
    for (int i = 0; i < count; i++) {
        for (unsigned screen = 0; screen < 2; screen++) {
            draw_screen(&batch->info->hardware, display_of(&batch->consoles[which[i]]), screen);
        }
    }
}

bool tw_state_is_valid(const Batch *batch, const State *state, int32_t episode_ticks) {
    return state_is_valid(batch->info, state) && state->mode == mode_of(batch) &&
           state->episode_frame_number == episode_ticks;
}

void tw_adopt_states(const Batch *batch, const intptr_t *which, int count) {
    for (int i = 0; i < count; i++) {
        forget_undrawn(&batch->consoles[which[i]].undrawn);
        publish_status(batch, which[i]);
    }
}

bool tw_read_ale_state(const Batch *batch, int console, const uint8_t *bytes, size_t size,
                       int held_action) {
    intptr_t which = console;
    State *state = &batch->consoles[which].state;
    tw_complete_states(batch, &which, 1);
    if (held_action >= 0) {
        state->held_action = (uint32_t)held_action;
    }
    if (!read_ale_state(batch->info, state, bytes, size)) {
        memset(state, 0, sizeof *state);
        return false;
    }
    publish_status(batch, which);
    return true;
}

Pictures *tw_new_pictures(int consoles, int rows, bool is_pal, int channels, int width,
                          int height) {
    return new_pictures(consoles, rows, is_pal, channels, width, height);
}

void tw_free_pictures(Pictures *pictures) {
    free(pictures);
}

void tw_write_picture(Pictures *pictures, int console, const uint8_t *screen, const uint8_t *other,
                      uint8_t *out) {
    write_picture(pictures, console, screen, other, out);
}
