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

static const Game *find_game(const char *name, bool for_several_players) {
    const Game *games = for_several_players ? WORLD_GAMES : GAMES;
    for (int i = 0; i < (for_several_players ? WORLD_GAME_COUNT : GAME_COUNT); i++) {
        if (strcmp(games[i].name, name) == 0) {
            return &games[i];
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

GameInfo *tw_open(const char *name, const uint8_t *rom, size_t size, const char *cartridge,
                  bool for_several_players) {
    const Game *game = find_game(name, for_several_players);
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
    free_windows(&info->hardware);
    free_windows(&info->before_detection);
    free(info);
}

void tw_describe(const GameInfo *info, Facts *facts) {
    const Game *game = info->game;
    *facts = (Facts){
        .console_bytes = sizeof(Console),
        .state_bytes = (int32_t)snapshot_bytes(info),
        .ram_offset = offsetof(State, machine.ram) + RAM_START,
        .action_generator_offset = offsetof(State, action_generator),
        .progress_offset = offsetof(State, progress),
        .frame_number_offset = offsetof(State, frame_number),
        .held_action_offset = offsetof(State, held_action),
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

static Console *console_of(const Batch *batch, intptr_t agent) {
    return &batch->consoles[agent / batch->players];
}

static void publish_numbers(const Batch *batch, const Console *console, intptr_t agent) {
    const Game *game = batch->info->game;
    batch->episode_ticks[agent] = console->state.episode_frame_number;
    batch->frame_numbers[agent] = console->state.frame_number;
    batch->lives[agent] = game->has_several_players
                              ? console->players.standings.lives[agent % batch->players]
                              : lives_shown(game, &console->state.progress);
}

static void publish_ending(const Batch *batch, intptr_t agent, bool is_terminated) {
    batch->terminated[agent] = is_terminated;
    batch->truncated[agent] = batch->episode_ticks[agent] >= batch->max_ticks;
    batch->ended[agent] = is_terminated || batch->truncated[agent];
}

// For a console with one player.
static void publish_status(const Batch *batch, intptr_t agent) {
    const Console *console = &batch->consoles[agent];
    publish_numbers(batch, console, agent);
    publish_ending(batch, agent, console->state.progress.is_over);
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
    int count; // of agents in `which`
    const Input *actions;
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
    int first = task * batch->players;
    Console *console = console_of(batch, job->which[first]);
    console_load(batch->info, console, batch->stickiness, job->seeds[first]);
    console->state.mode = mode_of(batch);
    console->state.difficulty = (uint32_t)larger(batch->difficulty, 0);
    console->players.count = batch->players;
}

void tw_seed(void *memory, const Batch *batch, const intptr_t *which, int count,
             const uint32_t *seeds) {
    ConsoleJob job = {{seed_task, count / batch->players}, batch, which, .seeds = seeds};
    define_job(memory, &job.job, sizeof job);
}

static void reset_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    const Batch *batch = job->batch;
    intptr_t first = job->which[task * batch->players];
    Console *console = console_of(batch, first);
    console_reset(batch->info, console, batch->stickiness);
    // PettingZoo does not count a reset's own frames, and ends nobody's episode before a step.
    bool is_world = batch->info->game->has_several_players;
    if (is_world) {
        console->state.episode_frame_number = 0;
    }
    for (intptr_t agent = first; agent < first + batch->players; agent++) {
        batch->scores[agent] = 0;
        publish_numbers(batch, console, agent);
        publish_ending(batch, agent, !is_world && console->state.progress.is_over);
    }
}

void tw_reset(void *memory, const Batch *batch, const intptr_t *which, int count) {
    ConsoleJob job = {{reset_task, count / batch->players}, batch, which};
    define_job(memory, &job.job, sizeof job);
}

static void advance_one(const Batch *batch, intptr_t index, Input action, int ticks, int stop_on) {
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

// Gives one of several players what the last tick brought, and returns the events that it had.
static int settle_tick(const Batch *batch, const Console *console, intptr_t agent) {
    int32_t lives = batch->lives[agent];
    publish_numbers(batch, console, agent);
    if (batch->ended[agent]) {
        return 0;
    }
    int32_t reward = console->players.standings.rewards[agent % batch->players];
    publish_ending(batch, agent, console->state.progress.is_over || batch->lives[agent] < 0);
    batch->ticks_run[agent]++;
    batch->rewards[agent] += reward;
    batch->scores[agent] += reward;
    return (reward ? STOP_ON_REWARD : 0) | (batch->lives[agent] < lives ? STOP_ON_LOST_LIFE : 0) |
           (batch->ended[agent] ? STOP_ON_DEPARTURE : 0);
}

// An advance of no ticks leaves `had_event` as it is, so that a caller who advances a world in
// several runs still finds the event that stopped it.
static void advance_world_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    const Batch *batch = job->batch;
    int players = batch->players;
    int at = task * players;
    intptr_t first = job->which[at];
    Console *console = console_of(batch, first);
    int ticks = INT32_MAX;
    for (int player = 0; player < players; player++) {
        batch->ticks_run[first + player] = 0;
        batch->rewards[first + player] = 0;
        ticks = batch->ended[first + player] ? ticks : smaller(ticks, job->ticks[at + player]);
    }
    bool stops = false;
    for (; ticks > 0 && !stops && memchr(batch->ended + first, false, (size_t)players); ticks--) {
        Input inputs[MOST_PLAYERS];
        for (int player = 0; player < players; player++) {
            bool is_absent = batch->ended[first + player];
            inputs[player] = is_absent ? batch->absent_input : job->actions[at + player];
        }
        world_act(batch->info, console, batch->stickiness, inputs, ticks <= batch->drawn_ticks);
        for (intptr_t agent = first; agent < first + players; agent++) {
            batch->had_event[agent] = settle_tick(batch, console, agent) & job->stop_on;
            stops |= batch->had_event[agent];
        }
    }
}

static void write_frame(const Batch *batch, intptr_t agent, bool is_pooled, uint8_t *out) {
    intptr_t index = agent / batch->players;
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
                const Input *actions, const int32_t *ticks, int stop_on, const Stacks *stacks,
                uint8_t *out, const intptr_t *positions) {
    bool is_world = batch->info->game->has_several_players;
    ConsoleJob job = {
        {is_world ? advance_world_task : advance_task, count / batch->players},
        batch,
        which,
        .actions = actions,
        .ticks = ticks,
        .stop_on = stop_on,
        .stacks = stacks,
        .out = out,
        .positions = positions,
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

const uint8_t *tw_screen(const Batch *batch, int agent) {
    return current_screen(&batch->info->hardware, display_of(console_of(batch, agent)));
}

// Most runs of eight pixels have one colour, so their bytes are made once and then copied.
INLINE void colour_row(const uint8_t *row, const uint8_t *colours, int channels, uint8_t *out) {
    uint8_t run[3 * sizeof(uint64_t)] = {0};
    uint64_t before = 0; // colour 0 is black
    for (int at = 0; at < SCREEN_WIDTH; at += sizeof before) {
        uint64_t numbers;
        memcpy(&numbers, row + at, sizeof numbers);
        for (size_t x = 0; numbers != before && x < sizeof before; x++) {
            memcpy(run + x * channels, colours + row[at + x] * channels, (size_t)channels);
        }
        before = numbers;
        memcpy(out + at * channels, run, sizeof before * channels);
    }
}

void tw_colour_screen(const Batch *batch, int agent, const uint8_t *colours, int channels,
                      uint8_t *out) {
    const uint8_t *row = tw_screen(batch, agent);
    size_t row_bytes = (size_t)channels * SCREEN_WIDTH;
    for (int y = 0; y < batch->info->hardware.television.height; y++) {
        if (y > 0 && memcmp(row, row - SCREEN_WIDTH, SCREEN_WIDTH) == 0) {
            memcpy(out, out - row_bytes, row_bytes);
        } else if (channels == 1) {
            colour_row(row, colours, 1, out);
        } else {
            colour_row(row, colours, 3, out);
        }
        row += SCREEN_WIDTH;
        out += row_bytes;
    }
}

static bool shares_console_with_previous(const ConsoleJob *job, int at) {
    return at > 0 && at < job->count &&
           console_of(job->batch, job->which[at]) == console_of(job->batch, job->which[at - 1]);
}

// There is a task for each agent named, but the first at a console works for all who share it.
static void picture_task(const Job *base, int task) {
    const ConsoleJob *job = (const ConsoleJob *)base;
    size_t bytes = job->batch->pictures ? job->batch->pictures->result_bytes : RAM_BYTES;
    if (shares_console_with_previous(job, task)) {
        return;
    }
    const uint8_t *written[2] = {NULL, NULL}; // this console's frame, unpooled and pooled
    do {
        uint8_t *out = job->out + (size_t)job->positions[task] * bytes;
        bool is_pooled = job->pooled && job->pooled[task];
        if (written[is_pooled]) {
            memcpy(out, written[is_pooled], bytes);
        } else {
            write_frame(job->batch, job->which[task], is_pooled, out);
            written[is_pooled] = out;
        }
    } while (shares_console_with_previous(job, ++task));
}

void tw_write_pictures(void *memory, const Batch *batch, const intptr_t *which, int count,
                       const bool *pooled, uint8_t *out, const intptr_t *slots) {
    ConsoleJob job = {
        {picture_task, count}, batch, which, .count = count, .pooled = pooled, .out = out,
        .positions = slots};
    define_job(memory, &job.job, sizeof job);
}

void tw_complete_states(const Batch *batch, const intptr_t *which, int count) {
    for (int i = 0; i < count; i++) {
        for (unsigned screen = 0; screen < 2; screen++) {
            draw_screen(&batch->info->hardware, display_of(console_of(batch, which[i])), screen);
        }
    }
}

bool tw_state_is_valid(const Batch *batch, const Console *saved, int32_t episode_ticks) {
    const State *state = &saved->state;
    if (batch->info->game->has_several_players &&
        !players_are_valid(batch->info, &saved->players, batch->players)) {
        return false;
    }
    return state_is_valid(batch->info, state) && state->mode == mode_of(batch) &&
           state->episode_frame_number == episode_ticks;
}

void tw_adopt_states(const Batch *batch, const intptr_t *which, int count) {
    for (int i = 0; i < count; i++) {
        Console *console = console_of(batch, which[i]);
        forget_undrawn(&console->undrawn);
        if (batch->info->game->has_several_players) { // the console does not know who has left
            publish_numbers(batch, console, which[i]);
        } else {
            publish_status(batch, which[i]);
        }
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
