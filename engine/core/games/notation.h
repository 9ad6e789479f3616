// The shorthand in which games.c and world_games.c describe their games.
#pragma once

#include "game.h"

// clang-format off
#define USE(number) (1 << (number))
enum {
    SIDEWAYS = USE(LEFT) | USE(RIGHT),
    UP_AND_DOWN = USE(UP) | USE(DOWN),
    FOUR_WAYS = SIDEWAYS | UP_AND_DOWN,
    DIAGONALS = USE(UPRIGHT) | USE(UPLEFT) | USE(DOWNRIGHT) | USE(DOWNLEFT),
    EIGHT_WAYS = FOUR_WAYS | DIAGONALS,
    SIDEWAYS_FIRING = SIDEWAYS << (UPFIRE - UP),
    FOUR_WAYS_FIRING = FOUR_WAYS << (UPFIRE - UP),
    DIAGONALS_FIRING = DIAGONALS << (UPFIRE - UP),
};
enum { TWO = USE(0) | USE(1), FOUR = TWO | USE(2) | USE(3) };

#define ONLY(mode)               {mode, mode, 1}
#define FROM(first, last)        {first, last, 1}
#define EVERY(step, first, last) {first, last, step}

#define PAIRS(...)   {DECIMAL_PAIRS, {__VA_ARGS__}}
#define BYTES(...)   {WHOLE_BYTES, {__VA_ARGS__}}
#define NIBBLES(...) {BLANKED_DIGITS, {__VA_ARGS__}}

#define IS(address, value)             {{address}, EQUALS, value}
#define IS_NOT(address, value)         {{address}, DIFFERS_FROM, value}
#define OVER(address, value)           {{address}, EXCEEDS, value}
#define BITS_ARE(address, mask, value) {{address, mask}, EQUALS, value}
#define NO_LIVES                       IS(THE_LIVES, 0)
#define LAST_LIFE                      IS(THE_LIVES, 1)
// clang-format on
