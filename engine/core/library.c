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

void tw_seed(const Batch *batch, const intptr_t *which, int count, const uint32_t *seeds) {
    for (int i = 0; i < count; i++) {
        Console *console = &batch->consoles[which[i]];
        console_load(batch->info, console, batch->stickiness, seeds[i]);
        console->state.mode = mode_of(batch);
        console->state.difficulty = (uint32_t)larger(batch->difficulty, 0);
    }
}

void tw_reset(const Batch *batch, const intptr_t *which, int count) {
    for (int i = 0; i < count; i++) {
        console_reset(batch->info, &batch->consoles[which[i]], batch->stickiness);
        batch->scores[which[i]] = 0;
        publish_status(batch, which[i]);
    }
}

static double advance_one(const Batch *batch, intptr_t index, Action action, int ticks,
                          int stop_on) {
    Console *console = &batch->consoles[index];
    double total = 0;
    int events = 0;
    for (; ticks > 0 && !batch->ended[index] && !(events & stop_on); ticks--) {
        int32_t lives = batch->lives[index];
        bool draws = ticks <= batch->drawn_ticks;
        int32_t reward = console_act(batch->info, console, batch->stickiness, action, draws);
        publish_status(batch, index);
        events =
            (reward ? STOP_ON_REWARD : 0) | (batch->lives[index] < lives ? STOP_ON_LOST_LIFE : 0);
        total += reward;
    }
    batch->had_event[index] = events & stop_on;
    batch->scores[index] += total;
    return total;
}

void tw_advance(const Batch *batch, const intptr_t *which, int count, const uint8_t *actions,
                const int32_t *ticks, int stop_on, double *rewards) {
    for (int i = 0; i < count; i++) {
        rewards[i] = advance_one(batch, which[i], actions[i], ticks[i], stop_on);
    }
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

void tw_write_pictures(const Batch *batch, const intptr_t *which, int count, Pictures *pictures,
                       const bool *pooled, uint8_t *out, const intptr_t *slots) {
    for (int i = 0; i < count; i++) {
        Display display = display_of(&batch->consoles[which[i]]);
        const uint8_t *screen = current_screen(&batch->info->hardware, display);
        const uint8_t *other = screen;
        if (pooled && pooled[i]) {
            other = screen_of_call_before(&batch->info->hardware, display);
        }
        write_picture(pictures, (int)which[i], screen, other,
                      out + (size_t)slots[i] * pictures->result_bytes);
    }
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
