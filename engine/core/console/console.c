#include "console.h"
#include "processor/processor.h"

_Static_assert(sizeof(State) == 85560, "the layout of State is the snapshot format");
_Static_assert(offsetof(Console, players) == sizeof(State) && sizeof(Players) == 88,
               "the layout of Players is the snapshot format");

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

static bool is_tall(const GameInfo *info) {
    return info->hardware.television.height > PAL_HEIGHT;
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
    if ((console->players.is_tall = is_tall(info))) {
        memset(console->tall_screen, 0, sizeof console->tall_screen);
    }
    forget_undrawn(&console->undrawn);

    uint8_t low = cartridge_read(&machine->cartridge, rom, machine->ram, RESET_VECTOR, 0);
    uint8_t high = cartridge_read(&machine->cartridge, rom, machine->ram, RESET_VECTOR + 1, 0);
    machine->processor =
        (Processor){.pc = (uint16_t)(high << 8 | low), .sp = 0xFF, .result = 1, .data_bus = high};
}

// A game for one player has an idle paddle beside the player's. The right port has a pair only
// where the player has the second paddle, and that pair has no resistance.
static Controls controls_of_one_player(const Game *game, const Input *inputs, int32_t paddle,
                                       int32_t idle_paddle, int difficulty) {
    int32_t right = game->controller == SECOND_PADDLE ? 0 : NO_PADDLE;
    int32_t paddles[MOST_PLAYERS] = {paddle, idle_paddle, right, right};
    return controls_for(game->controller, inputs, paddles, difficulty);
}

// Fills RAM from the seed, and runs the frames that tell whether the game is PAL. They change RAM,
// so they must run even when the answer is known.
static bool switch_on(GameInfo *info, Console *console, uint32_t seed, int difficulty) {
    static const Input IDLE[MOST_PLAYERS];
    static const int32_t NO_RESISTANCE[MOST_PLAYERS];
    const Game *game = info->game;
    State *state = &console->state;
    Machine *machine = &state->machine;
    memset(machine, 0, sizeof *machine);
    machine->cartridge.dpc.random = 1;
    twister_seed(&state->console_generator, seed);
    for (int i = 0; i < RAM_BYTES; i++) {
        machine->ram[RAM_START + i] = (uint8_t)twister_draw(&state->console_generator);
    }
    if (game->is_declared_pal) {
        return true;
    }
    twister_draw(&state->console_generator);
    reset_hardware(info, console);

    int long_frames = 0;
    machine->controls = game->has_several_players
                            ? controls_for(game->controller, IDLE, NO_RESISTANCE, difficulty)
                            : controls_of_one_player(game, IDLE, 0, 0, difficulty);
    bool is_known_pal = info->hardware.television.is_pal;
    Hardware *hardware = is_known_pal ? &info->before_detection : &info->hardware;
    for (int frame = 0; frame < SETTLING_FRAMES; frame++) {
        run_frame(hardware, display_of(console), false);
        bool is_judged = frame >= SETTLING_FRAMES - JUDGED_FRAMES;
        long_frames += is_judged && machine->cycle / CYCLES_A_LINE > LONGEST_NTSC_FRAME;
    }
    reset_hardware(info, console);
    return long_frames >= LEAST_PAL_FRAMES;
}

void power_on(GameInfo *info, Console *console, int difficulty) {
    Television *television = &info->hardware.television;
    info->before_detection.rom = info->hardware.rom;
    info->before_detection.television = *television;
    television->is_pal = switch_on(info, console, CONSOLE_SEED, difficulty);
    if (television->is_pal && television->height == NTSC_HEIGHT) {
        television->height = PAL_HEIGHT;
    }
    info->powered_on = console->state.machine;
    info->generator_after_power_on = console->state.console_generator;
}

// `inputs` has an entry for each of MOST_PLAYERS.
static void play_frame(GameInfo *info, Console *console, const Input *inputs, bool draws) {
    const Game *game = info->game;
    State *state = &console->state;
    int32_t *paddles = game->has_several_players ? console->players.paddles : &state->paddle;
    if (game->controller == PADDLE || game->controller == SECOND_PADDLE) {
        for (int player = 0; player < (game->has_several_players ? MOST_PLAYERS : 1); player++) {
            paddles[player] = paddle_turned(paddles[player], most_resistance(game), inputs[player]);
        }
    }
    int difficulty = (int)state->difficulty;
    state->machine.controls =
        game->has_several_players
            ? controls_for(game->controller, inputs, paddles, difficulty)
            : controls_of_one_player(game, inputs, *paddles, paddle_centre(game), difficulty);
    run_frame(&info->hardware, display_of(console), draws);
    if (inputs[0] != SELECT_SWITCH) {
        judge_frame(game, &state->progress, &console->players.standings, state->machine.ram,
                    state->mode);
    }
}

static void count_frame(State *state) {
    state->frame_number++;
    state->episode_frame_number++;
}

static void play_tick(GameInfo *info, Console *console, const Input *inputs, bool draws) {
    State *state = &console->state;
    // Between ticks ale-py reads all of RAM over the bus. A game that has crashed into the TIA
    // takes its next opcode from what that left there.
    state->machine.processor.data_bus = state->machine.ram[0xFF];
    play_frame(info, console, inputs, draws);
    count_frame(state);
}

void draw_for_tick(State *state, Stickiness stickiness, Input input) {
    if (twister_draw(&state->action_generator) >= stickiness) {
        state->held_action = input;
    }
    twister_draw(&state->action_generator); // the second player's
}

int32_t console_act(GameInfo *info, Console *console, Stickiness stickiness, Input input,
                    bool draws) {
    State *state = &console->state;
    draw_for_tick(state, stickiness, input);
    if (state->progress.is_over) {
        return 0;
    }
    bool is_ignored = info->game->ignores_fire && action_fires(action_of(state->held_action));
    play_tick(info, console, (Input[MOST_PLAYERS]){is_ignored ? NOOP : state->held_action}, draws);
    return state->progress.reward;
}

// With several players, the console's generator also makes the draws for sticky actions.
void world_act(GameInfo *info, Console *console, Stickiness stickiness, const Input *inputs,
               bool draws) {
    Players *players = &console->players;
    for (int player = 0; player < players->count; player++) {
        if (twister_draw(&console->state.console_generator) >= stickiness) {
            players->held_actions[player] = inputs[player];
        }
    }
    if (console->state.progress.is_over) {
        memset(players->standings.rewards, 0, sizeof players->standings.rewards);
    } else {
        play_tick(info, console, players->held_actions, draws);
    }
}

static void hold_as(Resetting *resetting, int player, Action action, int frames) {
    Input inputs[MOST_PLAYERS] = {NOOP};
    inputs[player] = action;
    for (int frame = 0; frame < frames; frame++) {
        play_frame(resetting->info, resetting->console, inputs, false);
    }
    resetting->frames_left -= frames;
}

static void hold(Resetting *resetting, Action action, int frames) {
    hold_as(resetting, 0, action, frames);
}

void press_select(Resetting *resetting, int frames) {
    hold(resetting, SELECT_SWITCH, frames);
    hold(resetting, NOOP, 1);
    count_frame(&resetting->console->state);
}

void press_reset(Resetting *resetting) {
    hold(resetting, RESET_SWITCH, RESET_FRAMES);
    resetting->console->state.held_action = NOOP;
    for (int player = 0; player < MOST_PLAYERS; player++) {
        resetting->console->players.held_actions[player] = NOOP;
    }
}

void act_in_reset(Resetting *resetting, Action action) {
    if (resetting->info->game->has_several_players) {
        Input inputs[MOST_PLAYERS] = {action};
        world_act(resetting->info, resetting->console, resetting->stickiness, inputs, false);
    } else {
        console_act(resetting->info, resetting->console, resetting->stickiness, action, false);
    }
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

static void play_opening(Resetting *resetting, int player) {
    const Game *game = resetting->info->game;
    for (int i = 0; i < COUNT_OF(game->opening); i++) {
        hold_as(resetting, player, game->opening[i].action, game->opening[i].frames);
    }
}

void console_reset(GameInfo *info, Console *console, Stickiness stickiness) {
    const Game *game = info->game;
    Players *players = &console->players;
    Resetting resetting = {info, console, stickiness, MOST_FRAMES_IN_A_RESET};
    console->state.episode_frame_number = 0;
    console->state.paddle = paddle_centre(game);
    for (int player = 0; player < MOST_PLAYERS; player++) {
        players->paddles[player] = paddle_centre(game);
    }
    reset_hardware(info, console);
    hold(&resetting, NOOP, SETTLING_FRAMES);
    press_reset(&resetting);
    console->state.progress = game->start;
    players->standings = (Standings){.lives = {game->start_lives, game->start_lives}};
    select_mode(&resetting, &game->selection);
    press_reset(&resetting);
    play_opening(&resetting, 0);
    if (game->has_several_players) {
        hold(&resetting, NOOP, 1);
        play_opening(&resetting, 1);
        hold(&resetting, NOOP, 1);
    }
}

void console_load(GameInfo *info, Console *console, Stickiness stickiness, uint32_t seed) {
    State *state = &console->state;
    if (info->game->has_several_players) {
        switch_on(info, console, seed, 0);
        twister_seed(&state->console_generator, seed);
        console->players.count = 2;
    } else {
        state->machine = info->powered_on;
        state->console_generator = info->generator_after_power_on;
        twister_seed(&state->action_generator, seed);
    }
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
           state->difficulty < 4 && input_is_valid(state->held_action) &&
           state->screens.current < 2;
}

bool players_are_valid(const GameInfo *info, const Players *players, int count) {
    for (int player = 0; player < MOST_PLAYERS; player++) {
        Input held = players->held_actions[player];
        if (player < count ? !input_is_valid(held) : held != NOOP) {
            return false;
        }
    }
    return players->count == count && players->is_tall == is_tall(info);
}

size_t snapshot_bytes(const GameInfo *info) {
    if (!info->game->has_several_players) {
        return sizeof(State);
    }
    return offsetof(Console, tall_screen) + (is_tall(info) ? SCREEN_BYTES : 0);
}
