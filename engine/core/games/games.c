// The 104 games for one player. game.h says what each field means.
#include "irregular_menus.h"
#include "irregular_rules.h"
#include "notation.h"

// clang-format off
const Game GAMES[] = {
    {.name = "adventure", .cartridge = CART_4K,
     .difficulties = FOUR, .modes = {FROM(0, 2)}, .selection = {.before = adventure_menu},
     .irregular = adventure_rules, .lives_shown = ALWAYS_COUNTED, .start = {.lives = 1},
     .over_if_any = {IS(0xB9, 0x12), IS(0xE0, 2)}, .saved = "RE"},

    {.name = "air_raid", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .modes = {FROM(1, 8)}, .selection = {.first_press = 20, .press = 10, .address = 0xAA},
     .opening = {{FIRE, 1}},
     .score = PAIRS(0xA8, 0xA9, 0xAA), .over_if_all = {IS(0xA7, 0xFF)}},

    {.name = "alien", .cartridge = CART_4K,
     .difficulties = FOUR, .modes = {FROM(0, 3)}, .selection = {.press = 1, .address = 0x81},
     .irregular = alien_rules, .lives = {0xC0, 0x0F}, .over_if_all = {NO_LIVES},
     .lives_shown = ALWAYS_COUNTED},

    {.name = "amidar", .cartridge = CART_4K, .power_on_difficulty = 3,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS | FOUR_WAYS_FIRING,
     .difficulties = USE(0) | USE(3),
     .score = PAIRS(0xDB, 0xDA, 0xD9), .lives = {0xD6, 0x0F}, .over_if_all = {IS(0xD6, 0x80)}},

    {.name = "assault", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING | USE(UP),
     .score = PAIRS(0x80, 0x81, 0x82), .lives = {0xE5}, .over_if_all = {NO_LIVES}},

    {.name = "asterix", .cartridge = CART_F8, .actions = USE(NOOP) | EIGHT_WAYS,
     .opening = {{FIRE, 1}},
     .score = PAIRS(0xDE, 0xDF, 0xE0), .lives = {0xD3, 0x0F},
     .over_if_all = {LAST_LIFE, IS(0xC7, 1)}},

    {.name = "asteroids", .cartridge = CART_F8, .lacks_bar = true,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS | FOUR_WAYS_FIRING | USE(UPRIGHT) |
                USE(UPLEFT) | USE(UPRIGHTFIRE) | USE(UPLEFTFIRE),
     .difficulties = USE(0) | USE(3), .modes = {FROM(0, 31), ONLY(128)},
     .selection = {.press = 2, .address = 0x80},
     .score = PAIRS(0xBD, 0xBE), .score_unit = 10, .score_wraps = 100000, .lives = {0xBC, 0xF0},
     .over_if_all = {NO_LIVES}},

    {.name = "atlantis", .cartridge = CART_4K, .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS_FIRING,
     .modes = {FROM(0, 3)}, .selection = {.press = 2, .address = 0x8D},
     .score = PAIRS(0xA1, 0xA3, 0xA2), .score_unit = 100, .lives = {0xF1},
     .over_if_all = {IS(0xF1, 0xFF)}, .irregular = last_frame_pays_nothing},

    {.name = "atlantis2", .cartridge = CART_4K, .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS_FIRING,
     .score = PAIRS(0xA3, 0xA2, 0xA1), .lives = {0xF1}, .over_if_all = {IS(0xF1, 0xFF)},
     .irregular = last_frame_pays_nothing, .saved = "RSE"},

    {.name = "backgammon", .cartridge = CART_4K, .controller = PADDLE, .most_resistance = 1000000,
     .actions = USE(FIRE) | SIDEWAYS,
     .difficulties = USE(3), .selection = {.press = 1, .address = 0xDC, .plus = 3},
     .irregular = backgammon_rules, .saved = "RE"},

    {.name = "bank_heist", .cartridge = CART_4K,
     .difficulties = FOUR, .modes = {EVERY(4, 0, 28)}, .selection = {.press = 1, .address = 0x80},
     .score = PAIRS(0xD8, 0xD9, 0xDA), .lives = {0xD5}, .over_if_all = {NO_LIVES, IS(0xCE, 1)}},

    {.name = "basic_math", .cartridge = CART_2K, .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS,
     .difficulties = USE(0) | USE(2) | USE(3), .modes = {FROM(5, 8)},
     .selection = {.press = 2, .address = 0xC5},
     .score = PAIRS(0x84), .over_if_all = {IS_NOT(0x86, 0)}},

    {.name = "battle_zone", .cartridge = CART_F8, .lacks_bar = true,
     .modes = {FROM(1, 3)}, .selection = {.press = 2, .address = 0xA1},
     .irregular = battle_zone_rules, .lives = {0xBA, 0x0F}, .over_if_all = {NO_LIVES}},

    {.name = "beam_rider", .cartridge = CART_F8,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING | USE(UP) | USE(UPRIGHT) |
                USE(UPLEFT),
     .difficulties = TWO, .opening = {{RIGHT, 1}},
     .score = PAIRS(0x8B, 0x8A, 0x89), .lives = {0x85}, .lives_plus = 1,
     .over_if_all = {IS(0x85, 0xFF)}, .irregular = beam_rider_rules, .start = {.lives = 3}},

    {.name = "berzerk", .cartridge = CART_4K,
     .modes = {FROM(1, 9), FROM(16, 18)},
     .selection = {.before = berzerk_wait, .press = 2, .address = 0x80},
     .score = PAIRS(0xDD, 0xDE, 0xDF), .lives = {0xDA}, .lives_plus = 1,
     .over_if_all = {IS(0xDA, 0xFF)}},

    {.name = "blackjack", .cartridge = CART_2K, .controller = PADDLE, .most_resistance = 795000,
     .actions = USE(NOOP) | USE(FIRE) | UP_AND_DOWN,
     .difficulties = FOUR,
     .score = PAIRS(0x86, 0x89), .irregular = blackjack_rules},

    {.name = "bowling", .cartridge = CART_2K,
     .actions = USE(NOOP) | USE(FIRE) | UP_AND_DOWN | USE(UPFIRE) | USE(DOWNFIRE),
     .difficulties = TWO, .modes = {EVERY(2, 0, 4)}, .selection = {.press = 2, .address = 0x82},
     .score = PAIRS(0xA6, 0xA1), .over_if_all = {OVER(0xA4, 0x10)}, .lives_shown = ALWAYS_NONE},

    {.name = "boxing", .cartridge = CART_2K,
     .difficulties = FOUR,
     .irregular = boxing_rules, .over_if_all = {BITS_ARE(0x90, 0xF0, 0), IS(0x91, 0)},
     .lives_shown = ALWAYS_NONE},

    {.name = "breakout", .cartridge = CART_2K, .controller = PADDLE,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS,
     .difficulties = TWO, .modes = {EVERY(4, 0, 44)}, .selection = {.press = 1, .address = 0xB2},
     .irregular = breakout_rules, .lives = {0xB9}, .start = {.lives = 5}, .saved = "RSE0L"},

    {.name = "carnival", .cartridge = CART_4K, .first_line = 26, .height = 214,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .score = PAIRS(0xAD, 0xAE), .score_unit = 10, .over_if_all = {IS(0x83, 0)},
     .lives_shown = ALWAYS_NONE},

    {.name = "casino", .cartridge = CART_4K, .controller = PADDLE,
     .actions = USE(NOOP) | USE(FIRE) | UP_AND_DOWN,
     .difficulties = FOUR, .modes = {EVERY(2, 0, 2), ONLY(3)},
     .selection = {.press = 2, .address = 0xD4}, .opening = {{NOOP, 60}, {FIRE, 2}},
     .score = PAIRS(0x8C, 0x95), .irregular = casino_rules},

    {.name = "centipede", .cartridge = CART_F8,
     .modes = {EVERY(64, 22, 86)}, .selection = {.press = 2, .address = 0xA7},
     .score = PAIRS(0xF4, 0xF5, 0xF6), .pays_only_gains = true, .lives = {0xED, 0x70},
     .lives_plus = 1, .over_if_all = {BITS_ARE(0xA6, 0x40, 1)}},

    {.name = "chopper_command", .cartridge = CART_4K,
     .difficulties = TWO, .modes = {EVERY(2, 0, 2)}, .selection = {.press = 2, .address = 0xE0},
     .score = PAIRS(0xEC, 0xEE), .score_unit = 100, .lives = {0xE4, 0x0F},
     .lives_shown = ALWAYS_COUNTED, .irregular = chopper_command_rules, .saved = "RS-L"},

    {.name = "crazy_climber", .cartridge = CART_F8, .actions = USE(NOOP) | EIGHT_WAYS,
     .difficulties = TWO, .modes = {FROM(0, 3)}, .selection = {.press = 2, .address = 0x80},
     .score = BYTES(0x85, 0x84, 0x83, 0x82), .score_unit = 100, .pays_only_gains = true,
     .lives = {0xAA}, .over_if_all = {NO_LIVES}},

    {.name = "crossbow", .cartridge = CART_F6,
     .difficulties = TWO, .modes = {EVERY(2, 0, 6)},
     .selection = {.press = 2, .address = 0x8D, .plus = 1},
     .score = PAIRS(0x8B, 0x8C, 0x8D), .over_if_all = {IS(0xE7, 0x82)}},

    {.name = "darkchambers", .cartridge = CART_F6SC, .lacks_bar = true,
     .opening = {{NOOP, 486}},
     .score = PAIRS(0xCF, 0xCC), .score_unit = 10, .irregular = darkchambers_rules,
     .saved = "RE01S"},

    {.name = "defender", .cartridge = CART_4K,
     .difficulties = TWO, .modes = {FROM(1, 9), ONLY(16)},
     .selection = {.press = 2, .address = 0x9B},
     .score = NIBBLES(0xA1, 0xA0, 0x9F, 0x9E, 0x9D, 0x9C), .lives = {0xC2},
     .over_if_all = {NO_LIVES}},

    {.name = "demon_attack", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .difficulties = TWO, .modes = {EVERY(2, 1, 7)}, .selection = {.press = 1, .address = 0xEA},
     .score = PAIRS(0x81, 0x83, 0x85), .lives = {0xF2}, .lives_plus = 1,
     .over_if_all = {LAST_LIFE, IS(0xF1, 0xBD)}, .irregular = demon_attack_rules},

    {.name = "donkey_kong", .cartridge = CART_4K,
     .score = PAIRS(0x87, 0x88), .score_unit = 100, .lives = {0xA3},
     .over_if_all = {NO_LIVES, IS(0x8F, 3), IS(0x8B, 0x1F)}},

    {.name = "double_dunk", .cartridge = CART_F6,
     .modes = {FROM(0, 15)}, .selection = {.before = double_dunk_menu}, .opening = {{UPFIRE, 1}},
     .score = PAIRS(0xF6), .rival = PAIRS(0xF7),
     .over_if_any = {OVER(THE_SCORE, 23), OVER(THE_RIVAL, 23)}, .irregular = double_dunk_rules,
     .lives_shown = ALWAYS_NONE},

    {.name = "earthworld", .cartridge = CART_F8,
     .score = PAIRS(0xA7), .over_if_all = {IS(THE_SCORE, 10)}},

    {.name = "elevator_action", .cartridge = CART_F8SC,
     .opening = {{FIRE, 16}},
     .score = PAIRS(0x87, 0x88, 0x89), .lives = {0x83}, .over_if_all = {NO_LIVES, IS_NOT(0x81, 0)}},

    {.name = "enduro", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING | USE(DOWN) |
                USE(DOWNRIGHT) | USE(DOWNLEFT),
     .opening = {{FIRE, 1}},
     .irregular = enduro_rules, .over_if_all = {IS(0xAF, 0xFF)}, .lives_shown = ALWAYS_NONE},

    {.name = "entombed", .cartridge = CART_4K,
     .difficulties = USE(0) | USE(2), .opening = {{FIRE, 1}, {NOOP, 5}},
     .score = BYTES(0xE3), .over_if_all = {BITS_ARE(0xC7, 0x03, 0)}},

    {.name = "et", .cartridge = CART_F8,
     .difficulties = FOUR, .modes = {FROM(0, 2)},
     .selection = {.press = 25, .address = 0xEA, .plus = 1},
     .score = PAIRS(0xDF, 0xE0, 0xE1), .lives = {0xE5}, .lives_plus = 1,
     .over_if_all = {IS(0xE5, 0xFF), IS(0x80, 8)}, .irregular = et_rules, .saved = "RSLE"},

    {.name = "fishing_derby", .cartridge = CART_2K,
     .difficulties = FOUR,
     .score = PAIRS(0xBD), .rival = PAIRS(0xBE), .over_if_any = {IS(0xBD, 0x99), IS(0xBE, 0x99)},
     .lives_shown = ALWAYS_NONE},

    {.name = "flag_capture", .cartridge = CART_2K,
     .modes = {FROM(8, 10)}, .selection = {.press = 2, .address = 0xD6},
     .score = PAIRS(0xEA), .over_if_all = {IS(0xEB, 0)}},

    {.name = "freeway", .cartridge = CART_2K, .actions = USE(NOOP) | UP_AND_DOWN,
     .difficulties = TWO, .modes = {FROM(0, 7)}, .selection = {.press = 1, .address = 0x80},
     .score = PAIRS(0xE7), .pays_only_gains = true, .irregular = pays_at_most_one,
     .over_if_all = {IS(0x96, 1)}, .lives_shown = ALWAYS_NONE},

    {.name = "frogger", .cartridge = CART_4K, .actions = USE(NOOP) | FOUR_WAYS,
     .difficulties = TWO, .modes = {FROM(0, 2)},
     .selection = {.press = 2, .address = 0xDD, .times = 2, .plus = 1},
     .score = PAIRS(0xCC, 0xCE), .lives = {0xD0}, .over_if_all = {IS(0xD0, 0xFF)}},

    {.name = "frostbite", .cartridge = CART_4K,
     .modes = {EVERY(2, 0, 2)}, .selection = {.press = 1, .address = 0x80},
     .score = PAIRS(0xC8, 0xC9, 0xCA), .lives = {0xCC, 0x0F}, .lives_plus = 1,
     .over_if_all = {LAST_LIFE, BITS_ARE(0xF1, 0x80, 1)}},

    {.name = "galaxian", .cartridge = CART_F8,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .difficulties = TWO, .modes = {FROM(1, 9)}, .selection = {.press = 1, .address = 0xB3},
     .score = PAIRS(0xAC, 0xAD, 0xAE), .score_wraps = 1000000, .lives = {0xB9}, .lives_plus = 1,
     .over_if_all = {BITS_ARE(0xBF, 0x80, 1)}, .irregular = galaxian_rules},

    {.name = "gopher", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING | USE(UP) | USE(UPFIRE),
     .difficulties = TWO, .modes = {EVERY(2, 0, 2)},
     .selection = {.before = press_reset, .press = 5, .address = 0xD3}, .opening = {{FIRE, 1}},
     .score = PAIRS(0xB0, 0xB1, 0xB2), .lives = {0xB4, 0x07}, .over_if_all = {NO_LIVES},
     .irregular = gopher_rules},

    {.name = "gravitar", .cartridge = CART_F8,
     .modes = {FROM(0, 4)}, .selection = {.press = 10, .address = 0x80}, .opening = {{FIRE, 16}},
     .score = PAIRS(0x87, 0x88, 0x89), .lives = {0x84}, .lives_plus = 1,
     .over_if_all = {IS(0x81, 1)}, .irregular = gravitar_rules},

    {.name = "hangman", .cartridge = CART_4K,
     .difficulties = TWO, .modes = {FROM(0, 3)}, .selection = {.press = 2, .address = 0xEE},
     .score = PAIRS(0xEB), .rival = PAIRS(0xEC), .irregular = hangman_rules, .saved = "R--E",
     .start = {.other = {-1}}},

    {.name = "haunted_house", .cartridge = CART_4K,
     .difficulties = TWO, .modes = {FROM(0, 8)}, .selection = {.press = 2, .address = 0xCC},
     .irregular = haunted_house_rules, .lives = {0x96}, .over_if_any = {NO_LIVES, IS(0x99, 0x44)},
     .saved = "R0LE"},

    {.name = "hero", .cartridge = CART_F8,
     .modes = {FROM(0, 4)}, .selection = {.press = 1, .address = 0x80},
     .score = PAIRS(0xB7, 0xB8, 0xB9), .lives = {0xB3}, .over_if_all = {NO_LIVES}},

    {.name = "human_cannonball", .cartridge = CART_2K,
     .difficulties = TWO, .modes = {FROM(0, 7)},
     .selection = {.press = 2, .shows = human_cannonball_shows},
     .score = PAIRS(0xB6), .irregular = human_cannonball_rules, .saved = "RS0E"},

    {.name = "ice_hockey", .cartridge = CART_4K,
     .difficulties = FOUR, .modes = {EVERY(2, 0, 2)}, .selection = {.press = 2, .address = 0x80},
     .score = PAIRS(0x8A), .rival = PAIRS(0x8B), .irregular = pays_at_most_one,
     .over_if_all = {IS(0x87, 0), IS(0x86, 0)}, .lives_shown = ALWAYS_NONE},

    {.name = "jamesbond", .cartridge = CART_E0,
     .modes = {FROM(0, 1)}, .selection = {.press = 20, .shows = jamesbond_shows},
     .score = PAIRS(0xDE, 0xDD, 0xDC), .lives = {0x86, 0x0F}, .lives_plus = 1,
     .over_if_all = {LAST_LIFE, IS(0x8C, 0x68)}},

    {.name = "journey_escape", .cartridge = CART_4K, .height = 230,
     .actions = USE(NOOP) | EIGHT_WAYS | SIDEWAYS_FIRING | DIAGONALS_FIRING | USE(DOWNFIRE),
     .difficulties = TWO, .opening = {{FIRE, 1}},
     .score = PAIRS(0x90, 0x91, 0x92), .over_if_all = {IS(0x95, 0), IS(0x96, 0)},
     .lives_shown = ALWAYS_NONE, .irregular = journey_escape_rules},

    {.name = "kaboom", .cartridge = CART_2K, .controller = PADDLE,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS,
     .opening = {{FIRE, 1}},
     .score = PAIRS(0xA3, 0xA4, 0xA5), .over_if_any = {IS(0xA1, 0), IS(THE_SCORE, 999999)}},

    {.name = "kangaroo", .cartridge = CART_F8,
     .modes = {FROM(0, 1)}, .selection = {.press = 2, .shows = kangaroo_shows},
     .score = PAIRS(0xA7, 0xA8), .score_unit = 100, .lives = {0xAD, 0x07}, .lives_plus = 1,
     .over_if_all = {IS(0xAD, 0xFF)}},

    {.name = "keystone_kapers", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | EIGHT_WAYS | FOUR_WAYS_FIRING,
     .opening = {{RESET_SWITCH, 1}},
     .score = PAIRS(0x9B, 0x9C), .lives = {0x96}, .over_if_all = {NO_LIVES, IS(0x88, 0)}},

    {.name = "king_kong", .cartridge = CART_4K, .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS,
     .modes = {FROM(0, 3)}, .selection = {.press = 2, .address = 0xEC, .times = 2},
     .score = PAIRS(0x82, 0x83), .lives = {0xEE}, .over_if_all = {NO_LIVES}},

    {.name = "klax", .cartridge = CART_F6SC,
     .modes = {FROM(0, 2)}, .selection = {.press = 2, .address = 0x6A},
     .opening = {{FIRE, 1}, {NOOP, 1}},
     .score = PAIRS(0x36, 0x35, 0x34), .over_if_any = {IS(0x1D, 0x99)}, .irregular = klax_rules},

    {.name = "koolaid", .cartridge = CART_4K, .actions = USE(NOOP) | EIGHT_WAYS,
     .score = PAIRS(0x80, 0x81), .score_unit = 100, .over_if_all = {IS(0xD1, 0x80)},
     .lives_shown = ALWAYS_NONE},

    {.name = "krull", .cartridge = CART_F8,
     .score = PAIRS(0x9C, 0x9D, 0x9E), .lives = {0x9F, 0x07}, .lives_plus = 1,
     .over_if_all = {IS(0x9F, 0), IS(0xA2, 3), IS(0x80, 0x80)}},

    {.name = "kung_fu_master", .cartridge = CART_F8,
     .actions = USE(NOOP) | FOUR_WAYS | SIDEWAYS_FIRING | DIAGONALS_FIRING | USE(DOWNRIGHT) |
                USE(DOWNLEFT) | USE(DOWNFIRE),
     .score = PAIRS(0x98, 0x99, 0x9A), .lives = {0x9D, 0x07}, .lives_plus = 1,
     .over_if_all = {IS(0x9D, 0xFF)}},

    {.name = "laser_gates", .cartridge = CART_4K,
     .opening = {{RESET_SWITCH, 1}},
     .score = PAIRS(0x80, 0x81, 0x82), .over_if_all = {IS(0x83, 0)}, .lives_shown = ALWAYS_NONE},

    {.name = "lost_luggage", .cartridge = CART_4K, .actions = USE(NOOP) | EIGHT_WAYS,
     .ignores_fire = true,
     .difficulties = TWO, .modes = {FROM(0, 1)},
     .selection = {.press = 2, .address = 0x94, .times = 3, .plus = 1}, .opening = {{FIRE, 1}},
     .score = PAIRS(0x94, 0x95, 0x96), .lives = {0xCA},
     .over_if_all = {NO_LIVES, IS(0xC8, 0x0A), IS(0xA5, 0), IS(0xA9, 0)}},

    {.name = "mario_bros", .cartridge = CART_F8,
     .modes = {EVERY(2, 0, 6)}, .selection = {.press = 5, .address = 0x80},
     .opening = {{NOOP, 10}, {FIRE, 7}},
     .score = PAIRS(0x89, 0x8A), .score_unit = 100, .lives = {0x87}, .over_if_all = {NO_LIVES},
     .saved = "RSLE"},

    {.name = "miniature_golf", .cartridge = CART_2K,
     .difficulties = TWO,
     .irregular = miniature_golf_rules, .saved = "RE-----"},

    {.name = "montezuma_revenge", .cartridge = CART_E0,
     .score = PAIRS(0x93, 0x94, 0x95), .lives = {0xBA, 0x07}, .lives_plus = 1,
     .over_if_all = {IS(0xBA, 0), IS(0xFE, 0x60)}},

    {.name = "mr_do", .cartridge = CART_F8,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS | FOUR_WAYS_FIRING,
     .modes = {FROM(0, 3)}, .selection = {.press = 5, .address = 0x80}, .opening = {{FIRE, 1}},
     .score = PAIRS(0x83, 0x82), .score_unit = 10, .lives = {0xDB}, .over_if_all = {IS(0xDA, 0x40)}},

    {.name = "ms_pacman", .cartridge = CART_F8, .lacks_bar = true,
     .actions = USE(NOOP) | EIGHT_WAYS,
     .modes = {FROM(0, 3)}, .selection = {.press = 10, .shows = ms_pacman_shows},
     .score = PAIRS(0xFA, 0xF9, 0xF8), .lives = {0xFB, 0x07}, .lives_plus = 1,
     .over_if_all = {BITS_ARE(0xFB, 0x0F, 0), IS(0xA7, 0x53)}},

    {.name = "name_this_game", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .difficulties = TWO, .modes = {EVERY(16, 8, 40)}, .selection = {.press = 2, .address = 0xDE},
     .score = PAIRS(0xC4, 0xC5, 0xC6), .lives = {0xC7, 0x07}, .over_if_all = {NO_LIVES}},

    {.name = "othello", .cartridge = CART_2K, .actions = USE(NOOP) | USE(FIRE) | EIGHT_WAYS,
     .difficulties = USE(0) | USE(2), .modes = {FROM(0, 2)},
     .selection = {.press = 2, .address = 0xDE, .plus = 1},
     .score = PAIRS(0xCE), .rival = PAIRS(0xD0), .irregular = othello_rules, .saved = "RSE0"},

    {.name = "pacman", .cartridge = CART_4K, .actions = USE(NOOP) | FOUR_WAYS,
     .difficulties = TWO, .modes = {FROM(0, 7)}, .selection = {.press = 2, .shows = pacman_shows},
     .score = PAIRS(0xD0, 0xCE, 0xCC), .lives = {0x98}, .lives_plus = 1,
     .over_if_all = {LAST_LIFE, IS(0xE4, 0x3F)}},

    {.name = "phoenix", .cartridge = CART_F8,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING | USE(DOWN) | USE(DOWNFIRE),
     .score = PAIRS(0xC9, 0xC8), .score_unit = 100, .lives = {0xCB, 0x07},
     .over_if_all = {IS(0xCC, 0x80)}, .irregular = phoenix_rules},

    {.name = "pitfall", .cartridge = CART_4K,
     .opening = {{UP, 1}},
     .score = PAIRS(0xD5, 0xD6, 0xD7), .lives = {0x80, 0xF0},
     .over_if_all = {NO_LIVES, IS_NOT(0x9E, 0)}, .irregular = pitfall_rules},

    {.name = "pitfall2", .cartridge = CART_DPC,
     .opening = {{UP, 1}},
     .score = PAIRS(0xC7, 0xC8, 0xC9), .over_if_all = {IS(THE_SCORE, 199000)}, .saved = "RSE-"},

    {.name = "pong", .cartridge = CART_2K, .controller = SECOND_PADDLE,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .difficulties = FOUR, .modes = {FROM(0, 1)}, .selection = {.press = 2, .address = 0x96},
     .score = BYTES(0x8E), .rival = BYTES(0x8D),
     .over_if_any = {IS(THE_SCORE, 21), IS(THE_RIVAL, 21)}, .lives_shown = ALWAYS_NONE},

    {.name = "pooyan", .cartridge = CART_4K, .first_line = 26, .height = 220,
     .actions = USE(NOOP) | USE(FIRE) | UP_AND_DOWN | USE(UPFIRE) | USE(DOWNFIRE),
     .modes = {EVERY(20, 10, 70)}, .selection = {.first_press = 2, .press = 2, .address = 0xBD},
     .score = PAIRS(0x88, 0x89, 0x8A), .lives = {0x96, 0x07}, .lives_plus = 1,
     .over_if_all = {IS(0x96, 0), IS(0x98, 5)}},

    {.name = "private_eye", .cartridge = CART_F8,
     .difficulties = FOUR, .modes = {FROM(0, 4)}, .selection = {.press = 2, .address = 0x80},
     .opening = {{UP, 1}},
     .score = PAIRS(0xC8, 0xC9, 0xCA), .over_if_all = {OVER(0xC2, 1)}, .lives_shown = ALWAYS_NONE},

    {.name = "qbert", .cartridge = CART_4K, .first_line = 40,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS,
     .difficulties = TWO,
     .score = PAIRS(0xD9, 0xDA, 0xDB), .lives = {0x88}, .irregular = qbert_rules,
     .start = {.lives = 4, .other = {2}}, .saved = "RSE0L"},

    {.name = "riverraid", .cartridge = CART_4K,
     .difficulties = TWO,
     .irregular = riverraid_rules, .lives = {0xC0}, .start = {.other = {0x58}}, .saved = "RSE0"},

    {.name = "road_runner", .cartridge = CART_F6,
     .score = NIBBLES(0xCC, 0xCB, 0xCA, 0xC9), .score_unit = 100, .lives = {0xC4, 0x07},
     .lives_plus = 1, .over_if_any = {IS_NOT(0xB9, 0), IS_NOT(0xBD, 0)},
     .irregular = road_runner_rules},

    {.name = "robotank", .cartridge = CART_FE,
     .irregular = robotank_rules, .lives = {0xA8, 0x0F}, .lives_plus = 1,
     .over_if_all = {IS(0xA8, 0), IS(0xB4, 0xFF)}},

    {.name = "seaquest", .cartridge = CART_4K,
     .difficulties = TWO,
     .score = PAIRS(0xB8, 0xB9, 0xBA), .lives = {0xBB}, .lives_plus = 1,
     .over_if_all = {IS_NOT(0xA3, 0)}},

    {.name = "sir_lancelot", .cartridge = CART_F8,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .opening = {{RESET_SWITCH, 1}, {LEFT, 1}},
     .score = PAIRS(0x9E, 0x9F, 0xA0), .lives = {0xA9}, .over_if_all = {NO_LIVES, IS(0xA7, 0xA0)}},

    {.name = "skiing", .cartridge = CART_2K, .actions = USE(NOOP) | SIDEWAYS, .ignores_fire = true,
     .opening = {{DOWN, 16}},
     .irregular = skiing_rules, .over_if_all = {IS(0x91, 0xFF)}, .lives_shown = ALWAYS_NONE},

    {.name = "solaris", .cartridge = CART_F6,
     .score = PAIRS(0xDE, 0xDD, 0xDC), .score_unit = 10, .lives = {0xD9, 0x0F},
     .over_if_all = {IS(0xD9, 0)}},

    {.name = "space_invaders", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | SIDEWAYS_FIRING,
     .difficulties = TWO, .modes = {FROM(0, 15)}, .selection = {.press = 2, .address = 0xDC},
     .score = PAIRS(0xE6, 0xE8), .score_wraps = 10000, .lives = {0xC9},
     .over_if_any = {NO_LIVES, BITS_ARE(0x98, 0x80, 1)}},

    {.name = "space_war", .cartridge = CART_2K,
     .modes = {FROM(6, 17)}, .selection = {.press = 2, .shows = space_war_shows},
     .score = PAIRS(0xA7), .over_if_any = {IS(THE_SCORE, 10), IS(0x80, 0)}},

    {.name = "star_gunner", .cartridge = CART_4K,
     .modes = {FROM(0, 3)}, .selection = {.press = 15, .address = 0xF4},
     .score = NIBBLES(0x86, 0x85, 0x84, 0x83), .score_unit = 100, .lives = {0x87, 0x0F},
     .over_if_all = {IS(0x87, 0)}, .irregular = star_gunner_rules, .saved = "RSEL0"},

    {.name = "superman", .cartridge = CART_4K,
     .difficulties = FOUR,
     .over_if_all = {BITS_ARE(0x9F, 0x40, 1), IS(0x80, 0xAC), IS(0x81, 0xF2)},
     .irregular = superman_rules, .saved = "R0E"},

    {.name = "surround", .cartridge = CART_2K, .controller = JOYSTICK_IN_RIGHT_PORT,
     .actions = USE(NOOP) | FOUR_WAYS,
     .difficulties = FOUR, .modes = {EVERY(2, 0, 2)},
     .selection = {.press = 2, .address = 0xF9, .plus = 1},
     .score = PAIRS(0xF7), .rival = PAIRS(0xF6),
     .over_if_any = {IS(THE_SCORE, 10), IS(THE_RIVAL, 10)}},

    {.name = "tennis", .cartridge = CART_2K,
     .difficulties = FOUR, .modes = {EVERY(2, 0, 2)}, .selection = {.press = 2, .address = 0x80},
     .irregular = tennis_rules, .over_if_any = {IS(0xC7, 7), IS(0xC8, 7)},
     .lives_shown = ALWAYS_NONE, .saved = "RE01"},

    {.name = "tetris", .cartridge = CART_2K,
     .actions = USE(NOOP) | USE(FIRE) | SIDEWAYS | USE(DOWN),
     .score = PAIRS(0xF2, 0xF1), .pays_only_gains = true, .over_if_all = {BITS_ARE(0xF3, 0x80, 1)},
     .lives_shown = ALWAYS_NONE, .irregular = tetris_rules, .saved = "RSE--"},

    {.name = "tic_tac_toe_3d", .cartridge = CART_2K, .actions = USE(NOOP) | USE(FIRE) | EIGHT_WAYS,
     .difficulties = USE(0) | USE(2), .modes = {FROM(0, 8)},
     .selection = {.press = 2, .address = 0x88},
     .irregular = tic_tac_toe_3d_rules, .saved = "RE"},

    {.name = "time_pilot", .cartridge = CART_F8,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS | FOUR_WAYS_FIRING,
     .difficulties = USE(0) | USE(1) | USE(2),
     .score = PAIRS(0x8F, 0x8D), .score_unit = 100, .lives = {0x8B, 0x07}, .lives_plus = 1,
     .over_if_all = {IS_NOT(0xA0, 0)}, .irregular = time_pilot_rules, .start = {.lives = 5}},

    {.name = "trondead", .cartridge = CART_4K,
     .difficulties = TWO,
     .score = PAIRS(0xBD, 0xBE, 0xBF), .lives = {0xC8}, .over_if_all = {IS(0xC8, 5)},
     .irregular = trondead_rules},

    {.name = "turmoil", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | EIGHT_WAYS | SIDEWAYS_FIRING,
     .modes = {FROM(0, 8)}, .selection = {.press = 2, .address = 0xEA}, .opening = {{FIRE, 1}},
     .score = PAIRS(0x8A, 0x89), .score_unit = 10, .lives = {0xB9},
     .over_if_all = {NO_LIVES, IS(0xC5, 1)}, .irregular = turmoil_rules},

    {.name = "tutankham", .cartridge = CART_E0,
     .actions = USE(NOOP) | FOUR_WAYS | SIDEWAYS_FIRING | USE(UPFIRE),
     .modes = {EVERY(4, 0, 12)}, .selection = {.press = 2, .address = 0xAB},
     .score = PAIRS(0x9A, 0x9C), .lives = {0x9E, 0x03},
     .over_if_all = {IS(0x9E, 0), IS_NOT(0x81, 0x84)}},

    {.name = "up_n_down", .cartridge = CART_F8, .first_line = 30,
     .actions = USE(NOOP) | USE(FIRE) | UP_AND_DOWN | USE(UPFIRE) | USE(DOWNFIRE),
     .difficulties = FOUR, .opening = {{FIRE, 1}},
     .score = PAIRS(0x80, 0x81, 0x82), .lives = {0x86, 0x0F}, .lives_plus = 1,
     .over_if_all = {LAST_LIFE, OVER(0x94, 0x40)}},

    {.name = "venture", .cartridge = CART_4K,
     .difficulties = FOUR,
     .score = PAIRS(0xC7, 0xC8), .score_unit = 100, .lives = {0xC6, 0x07}, .lives_plus = 1,
     .over_if_all = {IS(0xC6, 0), IS(0xCD, 0xFF), BITS_ARE(0xBF, 0x80, 1)}},

    {.name = "video_checkers", .cartridge = CART_4K,
     .actions = USE(FIRE) | USE(UPRIGHT) | USE(UPLEFT) | USE(DOWNRIGHT) | USE(DOWNLEFT),
     .modes = {FROM(1, 9), FROM(11, 19)}, .selection = {.press = 1, .shows = video_checkers_shows},
     .irregular = video_checkers_rules, .saved = "RE"},

    {.name = "video_chess", .cartridge = CART_4K, .actions = USE(NOOP) | USE(FIRE) | EIGHT_WAYS,
     .modes = {FROM(0, 4)}, .selection = {.press = 1, .address = 0xEA},
     .irregular = video_chess_rules, .saved = "RE-"},

    {.name = "video_cube", .cartridge = CART_4K,
     .difficulties = TWO, .modes = {EVERY(100, 0, 5000), EVERY(100, 1, 5001), EVERY(100, 2, 5002)},
     .selection = {.press = 2, .shows = video_cube_shows, .after = video_cube_menu},
     .opening = {{NOOP, 61}, {FIRE, 1}, {NOOP, 2}},
     .irregular = video_cube_rules, .saved = "-0RE"},

    {.name = "video_pinball", .cartridge = CART_4K,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS | SIDEWAYS_FIRING | USE(UPFIRE),
     .difficulties = TWO, .modes = {EVERY(2, 0, 2)}, .selection = {.press = 2, .address = 0xC1},
     .score = PAIRS(0xB4, 0xB2, 0xB0), .lives = {0x99, 0x07},
     .over_if_all = {BITS_ARE(0xAF, 0x01, 1)}, .irregular = video_pinball_rules},

    {.name = "wizard_of_wor", .cartridge = CART_4K, .controller = JOYSTICK_IN_RIGHT_PORT,
     .actions = USE(NOOP) | USE(FIRE) | FOUR_WAYS | FOUR_WAYS_FIRING,
     .difficulties = TWO,
     .score = PAIRS(0x88, 0x86), .lives = {0x8D, 0x0F}, .over_if_all = {NO_LIVES, IS(0xF4, 0xF8)},
     .irregular = wizard_of_wor_rules, .start = {.lives = 3}},

    {.name = "word_zapper", .cartridge = CART_4K,
     .difficulties = FOUR, .modes = {FROM(0, 23)}, .selection = {.press = 2, .address = 0xDB},
     .opening = {{NOOP, 486}, {FIRE, 1}, {NOOP, 2}},
     .irregular = word_zapper_rules},

    {.name = "yars_revenge", .cartridge = CART_4K,
     .difficulties = TWO, .modes = {EVERY(32, 0, 96)},
     .selection = {.first_press = 2, .press = 1, .address = 0xE3}, .opening = {{FIRE, 1}},
     .score = PAIRS(0xE0, 0xE1, 0xE2), .lives = {0x9E, 0xF0}, .over_if_all = {NO_LIVES}},

    {.name = "zaxxon", .cartridge = CART_F8,
     .modes = {EVERY(8, 0, 24)}, .selection = {.press = 10, .address = 0x82},
     .score = PAIRS(0xE8, 0xE9), .score_unit = 100, .lives = {0xEA, 0x07},
     .over_if_all = {NO_LIVES}},
};
// clang-format on

const int GAME_COUNT = COUNT_OF(GAMES);
