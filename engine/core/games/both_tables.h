// The irregular rules and menus that games.c and world_games.c both use.
#pragma once

#include "console/console.h"

static inline void set_score(Judging j, int32_t score) {
    j.now->score = score;
    j.now->reward = score - j.before.score;
}

// Remembers a value in `other`, and returns what it was after the frame before.
static inline int32_t remember(Judging j, int slot, int32_t value) {
    j.now->other[slot] = value;
    return j.before.other[slot];
}

static inline int boxing_points(int byte) {
    return byte == 0xC0 ? 100 : from_decimal(byte); // 0xC0 spells KO
}

static inline void boxing_rules(Judging j) {
    int own = boxing_points(j.ram[0x92]);
    int rival = boxing_points(j.ram[0x93]);
    set_score(j, own - rival);
    j.now->is_over |= own == 100 || rival == 100;
}

static inline void double_dunk_rules(Judging j) {
    j.now->is_over &= j.ram[0xFE] == 0xE7;
}

static inline void tennis_rules(Judging j) {
    enum {
        GAMES_AHEAD,
        POINTS_AHEAD
    };
    int games = j.ram[0xC7] - j.ram[0xC8];
    int points = j.ram[0xC5] - j.ram[0xC6];
    int games_gained = games - remember(j, GAMES_AHEAD, games);
    int points_gained = points - remember(j, POINTS_AHEAD, points);
    j.now->reward = games_gained ? games_gained : points_gained;
    j.now->is_over |= (j.ram[0xC7] >= 6 && games >= 2) || (j.ram[0xC8] >= 6 && games <= -2);
}

// Whether the first player, or else the second, has a piece on the board.
static inline bool has_checkers(const uint8_t *ram, bool is_first) {
    int side = is_first ? 0 : 0x80;
    for (int square = 0; square < 32; square++) {
        int piece = ram[0x80 + square + square / 8];
        if (piece == side + 0x10 || piece == side + 0x20) {
            return true;
        }
    }
    return false;
}

// The count of hundreds starts again at 8,000.
static inline int32_t wizard_of_wor_points(int32_t hundreds) {
    return 100 * (hundreds >= 8000 ? hundreds - 8000 : hundreds);
}

static inline const uint8_t *ram_of(const Resetting *resetting) {
    return resetting->console->state.machine.ram;
}

static inline int mode_of(const Resetting *resetting) {
    return resetting->console->state.mode;
}

static inline void tap(Resetting *resetting, Action action) {
    act_in_reset(resetting, action);
    act_in_reset(resetting, NOOP);
}

static inline void double_dunk_next_row(Resetting *resetting) {
    uint8_t row = ram_of(resetting)[0xB0];
    while (ram_of(resetting)[0xB0] == row && resetting->frames_left > 0) {
        tap(resetting, DOWN);
    }
}

// Sets or clears a bit of the game's settings, from the row of the menu that shows it.
static inline void double_dunk_choose(Resetting *resetting, int setting, bool wanted) {
    while (((ram_of(resetting)[0x80] & setting) != 0) != wanted && resetting->frames_left > 0) {
        tap(resetting, wanted ? RIGHT : LEFT);
    }
}

// Each of the mode's four low bits is one row of a menu, worked with the joystick.
static inline void double_dunk_choose_rules(Resetting *resetting) {
    static const uint8_t SETTINGS[] = {0x08, 0x10, 0x04, 0x20};
    double_dunk_next_row(resetting);
    for (int bit = 0; bit < COUNT_OF(SETTINGS); bit++) {
        double_dunk_next_row(resetting);
        double_dunk_choose(resetting, SETTINGS[bit], mode_of(resetting) >> bit & 1);
    }
    press_reset(resetting);
}

static inline bool space_war_shows(const uint8_t *ram, int mode) {
    return from_decimal(ram[0xA7]) == mode;
}
