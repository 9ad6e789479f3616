#include "console.h"
#include "processor/processor.h"

_Static_assert(sizeof(State) == 85560, "the layout of State is the snapshot format");

enum {
    CONSOLE_SEED = 4753849,
    RESET_VECTOR = 0xFFFC,
    NTSC_HEIGHT = 210
};
enum {
    SETTLING_FRAMES = 60,
    RESET_FRAMES = 4,
    MOST_FRAMES_IN_A_RESET = 10000
};
// A game is PAL if this many of its last settling frames end past this line.
enum {
    JUDGED_FRAMES = 30,
    LEAST_PAL_FRAMES = 15,
    LONGEST_NTSC_FRAME = 285
};

static int32_t most_resistance(const Game *game) {
    return game->most_resistance ? game->most_resistance : USUAL_MOST_RESISTANCE;
}

static int32_t paddle_centre(const Game *game) {
    return (LEAST_RESISTANCE + most_resistance(game)) / 2;
}

// The console's RAM is left as it is, and a partial frame stays partial.
static void reset_hardware(GameInfo *info, Console *console) {
    State *state = &console->state;
    Machine *machine = &state->machine;
    const Rom *rom = &info->hardware.rom;
    riot_reset(&machine->riot, twister_draw(&state->console_generator));
    for (int i = 0; SCHEMES[rom->type].has_ram && i < CARTRIDGE_RAM_BYTES; i++) {
        machine->ram[i] = (uint8_t)twister_draw(&state->console_generator);
    }
    cartridge_reset(&machine->cartridge, rom);
    tia_reset(&machine->tia);
    machine->cycle = 0;
    memset(&state->screens, 0, sizeof state->screens);
    forget_undrawn(&console->undrawn);

    uint8_t low = cartridge_read(&machine->cartridge, rom, machine->ram, RESET_VECTOR, 0);
    uint8_t high = cartridge_read(&machine->cartridge, rom, machine->ram, RESET_VECTOR + 1, 0);
    machine->processor =
        (Processor){.pc = (uint16_t)(high << 8 | low), .sp = 0xFF, .result = 1, .data_bus = high};
}

void power_on(GameInfo *info, Console *console, int difficulty) {
    State *state = &console->state;
    Machine *machine = &state->machine;
    memset(machine, 0, sizeof *machine);
    machine->cartridge.dpc.random = 1;
    twister_seed(&state->console_generator, CONSOLE_SEED);
    for (int i = 0; i < RAM_BYTES; i++) {
        machine->ram[RAM_START + i] = (uint8_t)twister_draw(&state->console_generator);
    }
    twister_draw(&state->console_generator);
    reset_hardware(info, console);

    int long_frames = 0;
    machine->controls = controls_for(info->game->controller, NOOP, difficulty, 0, 0);
    for (int frame = 0; frame < SETTLING_FRAMES; frame++) {
        run_frame(&info->hardware, display_of(console), false);
        bool is_judged = frame >= SETTLING_FRAMES - JUDGED_FRAMES;
        long_frames += is_judged && machine->cycle / CYCLES_A_LINE > LONGEST_NTSC_FRAME;
    }
    Television *television = &info->hardware.television;
    television->is_pal = long_frames >= LEAST_PAL_FRAMES;
    if (television->is_pal && television->height == NTSC_HEIGHT) {
        television->height = TALLEST_SCREEN;
    }
    reset_hardware(info, console);
    info->powered_on = *machine;
    info->generator_after_power_on = state->console_generator;
}

static void play_frame(GameInfo *info, Console *console, Action action, bool draws) {
    const Game *game = info->game;
    State *state = &console->state;
    if (game->controller == PADDLE || game->controller == SECOND_PADDLE) {
        state->paddle = paddle_turned(state->paddle, most_resistance(game), action);
    }
    state->machine.controls = controls_for(game->controller, action, (int)state->difficulty,
                                           state->paddle, paddle_centre(game));
    run_frame(&info->hardware, display_of(console), draws);
    if (action != SELECT_SWITCH) {
        judge_frame(game, &state->progress, state->machine.ram, state->mode);
    }
}

static void count_frame(State *state) {
    state->frame_number++;
    state->episode_frame_number++;
}

void draw_for_tick(State *state, Stickiness stickiness, Action action) {
    if (twister_draw(&state->action_generator) >= stickiness) {
        state->held_action = action;
    }
    twister_draw(&state->action_generator); // the second player's
}

int32_t console_act(GameInfo *info, Console *console, Stickiness stickiness, Action action,
                    bool draws) {
    State *state = &console->state;
    draw_for_tick(state, stickiness, action);
    if (state->progress.is_over) {
        return 0;
    }
    // Between ticks ale-py reads all of RAM over the bus. A game that has crashed into the TIA
    // takes its next opcode from what that left there.
    state->machine.processor.data_bus = state->machine.ram[0xFF];
    bool is_ignored = info->game->ignores_fire && action_fires(state->held_action);
    play_frame(info, console, is_ignored ? NOOP : state->held_action, draws);
    count_frame(state);
    return state->progress.reward;
}

static void hold(Resetting *resetting, Action action, int frames) {
    for (int frame = 0; frame < frames; frame++) {
        play_frame(resetting->info, resetting->console, action, false);
    }
    resetting->frames_left -= frames;
}

void press_select(Resetting *resetting, int frames) {
    hold(resetting, SELECT_SWITCH, frames);
    hold(resetting, NOOP, 1);
    count_frame(&resetting->console->state);
}

void press_reset(Resetting *resetting) {
    hold(resetting, RESET_SWITCH, RESET_FRAMES);
    resetting->console->state.held_action = NOOP;
}

void act_in_reset(Resetting *resetting, Action action) {
    console_act(resetting->info, resetting->console, resetting->stickiness, action, false);
    resetting->frames_left--;
}

static bool shows_mode(const Selection *selection, const State *state) {
    if (selection->shows) {
        return selection->shows(state->machine.ram, state->mode);
    }
    int times = selection->times ? selection->times : 1;
    return state->machine.ram[selection->address] == state->mode * times + selection->plus;
}

static void select_mode(Resetting *resetting, const Selection *selection) {
    if (selection->before) {
        selection->before(resetting);
    }
    if (selection->first_press) {
        press_select(resetting, selection->first_press);
    }
    if (selection->press) {
        while (!shows_mode(selection, &resetting->console->state) && resetting->frames_left > 0) {
            press_select(resetting, selection->press);
        }
        press_reset(resetting);
    }
    if (selection->after) {
        selection->after(resetting);
    }
}

void console_reset(GameInfo *info, Console *console, Stickiness stickiness) {
    const Game *game = info->game;
    Resetting resetting = {info, console, stickiness, MOST_FRAMES_IN_A_RESET};
    console->state.episode_frame_number = 0;
    console->state.paddle = paddle_centre(game);
    reset_hardware(info, console);
    hold(&resetting, NOOP, SETTLING_FRAMES);
    press_reset(&resetting);
    console->state.progress = game->start;
    select_mode(&resetting, &game->selection);
    press_reset(&resetting);
    for (int i = 0; i < COUNT_OF(game->opening); i++) {
        hold(&resetting, game->opening[i].action, game->opening[i].frames);
    }
}

void console_load(GameInfo *info, Console *console, Stickiness stickiness, uint32_t seed) {
    State *state = &console->state;
    state->machine = info->powered_on;
    state->console_generator = info->generator_after_power_on;
    twister_seed(&state->action_generator, seed);
    state->frame_number = 0;
    state->mode = info->game->modes[0].first;
    state->difficulty = 0;
    console_reset(info, console, stickiness);
}

bool state_is_valid(const GameInfo *info, const State *state) {
    const Machine *machine = &state->machine;
    return cartridge_is_valid(&machine->cartridge, &info->hardware.rom) &&
           processor_is_valid(&machine->processor) && tia_is_valid(&machine->tia) &&
           riot_is_valid(&machine->riot) && has_mode(info->game, state->mode) &&
           state->difficulty < 4 && state->held_action < ACTION_COUNT && state->screens.current < 2;
}
