// The selections of modes that the data in games.c cannot express. Only that file includes this.
#pragma once

#include "both_tables.h"

// The game seeds its maze from the time, so ale-py holds SELECT for a random while.
static void adventure_menu(Resetting *resetting) {
    while ((ram_of(resetting)[0xDD] >> 1 & 3) != mode_of(resetting) && resetting->frames_left > 0) {
        press_select(resetting,
                     2 + twister_draw(&resetting->console->state.action_generator) % 256);
        act_in_reset(resetting, NOOP);
    }
    press_reset(resetting);
}

static void berzerk_wait(Resetting *resetting) {
    for (int frame = 0; frame < 20; frame++) {
        act_in_reset(resetting, NOOP);
    }
}

static void double_dunk_menu(Resetting *resetting) {
    press_select(resetting, 1);
    double_dunk_choose_rules(resetting);
    tap(resetting, UPFIRE);
}

static bool human_cannonball_shows(const uint8_t *ram, int mode) {
    return ram[0xB6] == mode + 1 && ram[0xB7] == 1;
}

static bool jamesbond_shows(const uint8_t *ram, int mode) {
    return ram[0x8C] == mode || ram[0x8C] == mode + 72;
}

static bool kangaroo_shows(const uint8_t *ram, int mode) {
    return (ram[0xBA] & 0x7F) == mode;
}

static bool ms_pacman_shows(const uint8_t *ram, int mode) {
    return ram[0x99] == larger(mode, 1) && ram[0xA1] == (mode == 0);
}

static bool pacman_shows(const uint8_t *ram, int mode) {
    return ram[0xCC] == mode + 1 && ram[0xE6] == 0;
}

static bool video_checkers_shows(const uint8_t *ram, int mode) {
    return ram[0xF6] == (mode > 10 ? mode + 6 : mode);
}

// A mode is 100 times the cube's number, plus the kind of game.
static bool video_cube_shows(const uint8_t *ram, int mode) {
    static const uint8_t KINDS[] = {0, 2, 8};
    return (ram[0xFB] & 0x1F) == KINDS[mode % 100];
}

static void video_cube_menu(Resetting *resetting) {
    int cube = larger(mode_of(resetting) / 100, 1);
    while (from_decimal(ram_of(resetting)[0x9F]) != cube && resetting->frames_left > 0) {
        act_in_reset(resetting, RIGHT);
    }
}
