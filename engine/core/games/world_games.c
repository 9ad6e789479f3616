// The 18 games of PettingZoo's Atari environments. game.h says what each field means.
//
// Modes, menus and rules are multi-agent-ale-py's, and often differ from ale-py's for the same ROM.
#include "notation.h"
#include "world_rules.h"

// clang-format off
#define WORLD(game, type) .name = game, .cartridge = type, .has_several_players = true

enum {
    MOVING = USE(NOOP) | USE(FIRE) | EIGHT_WAYS,
    SLIDING = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
};

const Game WORLD_GAMES[] = {
    {WORLD("boxing", CART_2K),
     .modes = {FROM(1, 2)}, .selection = {.press = 1, .address = 0x92},
     .over_if_all = {BITS_ARE(0x90, 0xF0, 0), IS(0x91, 0)}, .irregular = two_boxers_rules},

    {WORLD("combat", CART_2K), .first_line = 39, .height = 256,
     .modes = {FROM(1, 27)}, .selection = {.press = 1, .address = 0x80, .plus = -1},
     .score = PAIRS(0xA1), .rival = PAIRS(0xA2),
     .over_if_any = {IS(THE_SCORE, 99), IS(THE_RIVAL, 99), IS(0x88, 0)}},

    {WORLD("double_dunk", CART_F6),
     .modes = {FROM(0, 31)}, .selection = {.before = double_dunk_teams_menu},
     .opening = {{UPFIRE, 1}},
     .score = PAIRS(0xF6), .rival = PAIRS(0xF7),
     .over_if_any = {OVER(THE_SCORE, 23), OVER(THE_RIVAL, 23)},
     .irregular = double_dunk_teams_rules},

    {WORLD("entombed", CART_4K),
     .modes = {FROM(1, 3)}, .selection = {.press = 1, .shows = entombed_shows},
     .opening = {{FIRE, 1}, {NOOP, 5}},
     .players = {{.lives = {0xC7, 0x03}}, {.lives = {0xC7, 0x30}}},
     .over_if_any = {BITS_ARE(0xC7, 0x03, 0), BITS_ARE(0xC7, 0x30, 0)},
     .irregular = entombed_rules},

    {WORLD("flag_capture", CART_2K), .actions = MOVING,
     .modes = {ONLY(8), FROM(1, 4)}, .selection = {.press = 10, .address = 0xD6},
     .opening = {{FIRE, 10}},
     .players = {{PAIRS(0xAB)}, {PAIRS(0xEB)}}, .irregular = flag_capture_rules},

    {WORLD("ice_hockey", CART_4K),
     .modes = {FROM(0, 3)}, .selection = {.press = 2, .address = 0x80},
     .score = PAIRS(0x8A), .rival = PAIRS(0x8B), .over_if_all = {IS(0x87, 0), IS(0x86, 0)}},

    {WORLD("joust", CART_F8),
     .modes = {FROM(0, 3)}, .selection = {.press = 1, .shows = joust_shows},
     .players = {{PAIRS(0x83, 0x85, 0x87), {0x81}}, {PAIRS(0x84, 0x86, 0x88), {0x82}}},
     .over_if_all = {IS(0x81, 0xFF), IS(0x82, 0xFF)}, .irregular = joust_rules},

    {WORLD("mario_bros", CART_F8),
     .modes = {FROM(1, 8)}, .selection = {.press = 5, .address = 0x80, .plus = -1},
     .opening = {{NOOP, 10}, {FIRE, 7}},
     .players = {{PAIRS(0x89, 0x8A), {0x87}}, {PAIRS(0x8B, 0x8C), {0x88}}},
     .score_unit = 100, .lives_plus = -1, .over_if_all = {IS(0x87, 0), IS(0x88, 0)}},

    {WORLD("maze_craze", CART_4K), .is_declared_pal = true,
     .modes = {FROM(0, 63)}, .selection = {.press = 2, .address = 0xBD},
     .players = {{.lives = {0xEA, 0x40}}, {.lives = {0xEB, 0x40}}}, .lives_unit = -1,
     .irregular = maze_craze_rules},

    {WORLD("othello", CART_2K), .actions = MOVING,
     .modes = {FROM(1, 4)}, .selection = {.press = 2, .address = 0xDE},
     .score = PAIRS(0xCE), .rival = PAIRS(0xD0), .irregular = othello_pair_rules},

    {WORLD("pong", CART_2K), .controller = SECOND_PADDLE, .actions = SLIDING,
     .modes = {FROM(1, 50)}, .selection = {.press = 2, .address = 0x96, .plus = -1},
     .score = BYTES(0x8E), .rival = BYTES(0x8D),
     .over_if_any = {IS(THE_SCORE, 21), IS(THE_RIVAL, 21)}, .irregular = pong_teams_rules},

    {WORLD("space_invaders", CART_4K), .actions = SLIDING,
     .modes = {ONLY(1), FROM(33, 64)}, .selection = {.press = 2, .address = 0xDC, .plus = -1},
     .players = {{PAIRS(0xE6, 0xE8), {0xC9}}, {PAIRS(0xE7, 0xE9), {0xC9}}},
     .score_wraps = 10000, .lives_plus = -1,
     .over_if_any = {IS(0xC9, 0), BITS_ARE(0x98, 0x80, 1)}},

    {WORLD("space_war", CART_2K),
     .modes = {ONLY(6), FROM(1, 5)}, .selection = {.press = 2, .shows = space_war_shows},
     .score = PAIRS(0xA7), .rival = PAIRS(0xA8),
     .over_if_any = {IS(THE_SCORE, 10), IS(THE_RIVAL, 10), IS(0x80, 0)}},

    {WORLD("surround", CART_2K), .controller = JOYSTICK_IN_RIGHT_PORT,
     .actions = USE(NOOP) | FOUR_WAYS,
     .modes = {ONLY(2), FROM(1, 12)}, .selection = {.press = 2, .address = 0xF9, .plus = -1},
     .score = PAIRS(0xF7), .rival = PAIRS(0xF6),
     .over_if_any = {IS(THE_SCORE, 10), IS(THE_RIVAL, 10)}},

    {WORLD("tennis", CART_2K),
     .modes = {FROM(1, 4)}, .selection = {.press = 2, .address = 0x80, .plus = -1},
     .over_if_any = {IS(0xC7, 7), IS(0xC8, 7)}, .irregular = tennis_pair_rules},

    {WORLD("video_checkers", CART_4K), .actions = USE(FIRE) | DIAGONALS,
     .modes = {ONLY(1), ONLY(10)}, .selection = {.press = 1, .shows = video_checkers_pair_shows},
     .irregular = video_checkers_pair_rules},

    {WORLD("warlords", CART_4K), .controller = PADDLE, .actions = SLIDING,
     .modes = {ONLY(4), FROM(1, 23)}, .selection = {.press = 1, .address = 0xD9, .plus = -1},
     .players = {{.lives = {0xEE, 0x80}}, {.lives = {0xEE, 0x40}},
                 {.lives = {0xEE, 0x20}}, {.lives = {0xEE, 0x10}}},
     .lives_unit = -1, .irregular = warlords_rules},

    {WORLD("wizard_of_wor", CART_4K), .controller = JOYSTICK_IN_RIGHT_PORT,
     .actions = USE(FIRE) | FOUR_WAYS | FOUR_WAYS_FIRING,
     .modes = {FROM(0, 1)}, .selection = {.press = 1, .shows = wizard_of_wor_shows},
     .players = {{PAIRS(0x88, 0x86), {0x8D, 0x0F}}, {PAIRS(0x87, 0x85), {0x8C, 0x0F}}},
     .lives_plus = -1, .start_lives = 2,
     .over_if_all = {BITS_ARE(0x8D, 0x0F, 0), BITS_ARE(0x8C, 0x0F, 0), IS(0xF4, 0xF8)},
     .irregular = wizard_of_wor_pair_rules},
};
// clang-format on

const int WORLD_GAME_COUNT = COUNT_OF(WORLD_GAMES);
