// The rules that the data in games.c cannot express. Only that file includes this.
//
// Some are plainly not what the game meant. They are ale-py's, and so they are ours.
#pragma once

#include "both_tables.h"

static int32_t four_digits(Judging j, int high_address, int low_address) {
    return 100 * from_decimal(j.ram[high_address]) + from_decimal(j.ram[low_address]);
}

// Whether the condition has held on any frame since the reset.
static bool ever(Judging j, bool condition) {
    j.now->other[0] = j.before.other[0] || condition;
    return j.now->other[0];
}

// A timer in RAM has just wrapped from 255 to 0.
static bool time_is_up(Judging j, int slot, int address) {
    return remember(j, slot, j.ram[address]) == 255 && j.ram[address] == 0;
}

// For games with one reward, at their end. Both then stay as they are.
static void settle_result(Judging j, int result) {
    j.now->reward = result ? result : j.before.reward;
    j.now->is_over = j.before.is_over || result;
}

static void last_frame_pays_nothing(Judging j) {
    if (j.now->is_over) {
        set_score(j, j.before.score);
    }
}

static void pays_at_most_one(Judging j) {
    j.now->reward = smaller(j.now->reward, 1);
}

static void adventure_rules(Judging j) {
    if (j.ram[0xB9] == 0x12) { // the chalice is home
        j.now->reward = 1;
    }
}

// The score's bytes point at the pictures of its digits, 8 bytes apart. 0x80 is a blank.
static void alien_rules(Judging j) {
    int32_t score = 0;
    for (int address = 0x83; address <= 0x8B; address += 2) {
        score = 10 * score + (j.ram[address] == 0x80 ? 0 : j.ram[address] / 8);
    }
    set_score(j, 10 * score);
}

// The player's pieces count below zero. A result stands only while all 30 are accounted for.
static void backgammon_rules(Judging j) {
    int own_off = (int8_t)-j.ram[0x80];
    int rival_off = (int8_t)j.ram[0x8E];
    int own_on = 0;
    int rival_on = 0;
    for (int point = 0x81; point <= 0x9B; point++) {
        int pieces = point == 0x8E ? 0 : (int8_t)j.ram[point];
        own_on += larger(-pieces, 0);
        rival_on += larger(pieces, 0);
    }
    bool all_there = own_off + (int8_t)own_on == 15 && rival_off + (int8_t)rival_on == 15;
    settle_result(j, !all_there ? 0 : own_off == 15 ? 1 : rival_off == 15 ? -1 : 0);
}

static void battle_zone_rules(Judging j) {
    int digits[] = {j.ram[0x9E] >> 4, j.ram[0x9E] & 0x0F, j.ram[0x9D] >> 4};
    int32_t thousands = 0;
    for (int i = 0; i < COUNT_OF(digits); i++) {
        thousands = 10 * thousands + (digits[i] == 10 ? 0 : digits[i]);
    }
    set_score(j, 1000 * thousands);
}

// The loss of one life shows only once the ship has blown up.
static void beam_rider_rules(Judging j) {
    if (j.now->lives == j.before.lives - 1 && j.ram[0x8C] != 1) {
        j.now->lives = j.before.lives;
    }
}

static void blackjack_rules(Judging j) {
    bool is_broke = j.ram[0x86] == 0x0B && j.ram[0x89] == 0xBB;
    if (is_broke) {
        set_score(j, 0);
    }
    j.now->is_over = is_broke || j.now->score >= 1000;
}

static void breakout_rules(Judging j) {
    set_score(j, 100 * (j.ram[0xCC] & 0x0F) + from_decimal(j.ram[0xCD]));
    j.now->is_over = ever(j, j.now->lives == 5) && j.now->lives == 0;
}

static void casino_rules(Judging j) {
    bool is_solitaire = j.ram[0xD4] == 3;
    bool is_dealing = j.ram[0xD3] & 0x80;
    if (is_solitaire) {
        j.now->is_over = j.now->score > 0 && j.ram[0x9E] == 0xAA;
    } else {
        j.now->reward = is_dealing ? j.before.reward : j.now->reward;
        j.now->is_over = j.now->score == 0 || (is_dealing && j.ram[0x9E] != 0);
    }
}

static void chopper_command_rules(Judging j) {
    bool has_started = ever(j, j.ram[0xC2] & 1);
    j.now->is_over = has_started && j.now->lives == 0;
}

// The game starts again by itself, so a fall of the level or of the score is its end.
static void darkchambers_rules(Judging j) {
    enum {
        HEALTH,
        LEVEL
    };
    bool level_fell = j.ram[0xD5] < j.before.other[LEVEL];
    bool started_again = level_fell || j.now->score < j.before.score;
    if (!level_fell) {
        j.now->other[LEVEL] = j.ram[0xD5];
        j.now->other[HEALTH] = j.ram[0xCA] & 0x1F;
    }
    if (started_again) {
        set_score(j, j.before.score);
    }
    j.now->is_over = j.before.is_over || started_again || j.now->other[HEALTH] == 0;
}

static void demon_attack_rules(Judging j) {
    if (j.ram[0x81] == 0xAB && j.ram[0x83] == 0xCD && j.ram[0x85] == 0xEA) { // the info
        set_score(j, 0);
    }
}

// Each day has more cars to pass, and the display counts them down.
static void enduro_rules(Judging j) {
    int day = j.ram[0xAD];
    set_score(j, day ? 300 * day - 100 - four_digits(j, 0xAC, 0xAB) : 0);
}

static void et_rules(Judging j) {
    j.now->lives = (int8_t)j.now->lives;
}

static void galaxian_rules(Judging j) {
    j.now->lives = j.now->is_over ? 0 : j.now->lives;
}

// A bit for each carrot.
static void gopher_rules(Judging j) {
    j.now->lives = __builtin_popcount((unsigned)j.now->lives);
}

static void gravitar_rules(Judging j) {
    j.now->lives = j.ram[0x81] == 0 ? 6 : j.now->lives;
}

static void hangman_rules(Judging j) {
    j.now->is_over = time_is_up(j, 0, 0xF1) || j.now->reward != 0;
}

// Escaping pays 100, and each match that is lit costs 1.
static void haunted_house_rules(Judging j) {
    int matches = from_decimal(j.ram[0x82]);
    j.now->reward = 100 * (j.ram[0x99] == 0x44) - (remember(j, 0, matches) != matches);
}

static void human_cannonball_rules(Judging j) {
    int misses = from_decimal(j.ram[0xB7]);
    remember(j, 0, misses);
    j.now->is_over = j.now->score == 7 || misses == 7;
}

// The money that a game starts with is no reward.
static void journey_escape_rules(Judging j) {
    j.now->reward = j.now->reward == 50000 ? 0 : j.now->reward;
}

static void klax_rules(Judging j) {
    bool bin_is_full = true;
    for (int address = 0xB3; address <= 0xCB; address++) {
        int tile = j.ram[address];
        bin_is_full &= !(tile == 0 || (tile < 16 && tile % 4 == 2));
    }
    bool dropped_too_many = j.ram[0x69] != 0 && j.ram[0x6E] == j.ram[0x69];
    j.now->is_over |= dropped_too_many || (j.ram[0xA8] == 4 && bin_is_full);
}

// Each hole pays its par less the strokes that it took. The display of strokes can wrap.
static void miniature_golf_rules(Judging j) {
    enum {
        HOLE,
        PAR,
        DISPLAY,
        WRAPPED,
        DISPLAY_AT_TEE
    };
    const int32_t *before = j.before.other;
    int32_t *now = j.now->other;
    now[HOLE] = from_decimal(j.ram[0xAF]);
    if (j.ram[0x88] == 0) {
        now[DISPLAY] = from_decimal(j.ram[0x87]);
    } else {
        now[PAR] = from_decimal(j.ram[0x88]);
    }
    j.now->reward = 0;
    j.now->is_over = j.before.is_over;
    if (now[HOLE] != before[HOLE]) {
        int32_t strokes = before[DISPLAY] + before[WRAPPED] - before[DISPLAY_AT_TEE];
        j.now->reward = strokes > 0 ? before[PAR] - strokes : 0;
        j.now->is_over |= now[HOLE] == 0;
        now[WRAPPED] = 0;
        now[DISPLAY_AT_TEE] = before[DISPLAY];
    }
    now[WRAPPED] += now[DISPLAY] < before[DISPLAY] ? before[DISPLAY] : 0;
}

// The game is over when the cursor has been gone for a while.
static void othello_rules(Judging j) {
    j.now->other[0] = j.ram[0xC0] == 0 ? j.before.other[0] + 1 : 0;
    j.now->is_over = j.now->other[0] > 50;
}

static void phoenix_rules(Judging j) {
    set_score(j, j.now->score + 10 * (j.ram[0xC7] >> 4));
}

// The nibble is the picture of the spare lives.
static void pitfall_rules(Judging j) {
    j.now->lives = j.now->lives == 10 ? 3 : j.now->lives == 8 ? 2 : 1;
}

// Only losses are counted, so an extra life never shows.
static void qbert_rules(Judging j) {
    int spare = (int8_t)j.now->lives;
    int spare_before = remember(j, 0, spare);
    j.now->lives = j.before.lives - (spare == spare_before - 1);
    j.now->is_over = spare == -2 || (spare == 2 && spare_before == -1);
    last_frame_pays_nothing(j);
}

// The score and the lives point at the pictures of their digits, 8 bytes apart.
static void riverraid_rules(Judging j) {
    enum {
        BEFORE_THE_GAME = 0x58,
        NO_SPARE = 0x59
    };
    int32_t score = 0;
    for (int address = 0xCD; address <= 0xD7; address += 2) {
        int picture = j.ram[address];
        score = 10 * score + (picture % 8 == 0 && picture < 80 ? picture / 8 : 0);
    }
    set_score(j, score);
    int spare = j.now->lives;
    j.now->is_over = remember(j, 0, spare) == NO_SPARE && spare == BEFORE_THE_GAME;
    j.now->lives = spare == BEFORE_THE_GAME ? 4 : spare == NO_SPARE ? 1 : spare / 8 + 1;
}

static void road_runner_rules(Judging j) {
    j.now->is_over &= j.now->lives == 1;
}

// Twelve tanks make a squadron.
static void robotank_rules(Judging j) {
    set_score(j, 12 * j.ram[0xB6] + j.ram[0xB5]);
}

// The score is the time in hundredths of a second, and less is better.
static void skiing_rules(Judging j) {
    set_score(j, 6000 * j.ram[0xE8] + four_digits(j, 0xE9, 0xEA));
    j.now->reward = -j.now->reward;
}

static void star_gunner_rules(Judging j) {
    j.now->lives = ever(j, j.ram[0x87] == 5) ? j.now->lives : 5;
}

static void superman_rules(Judging j) {
    int seconds = 60 * from_decimal(j.ram[0xE3]) + from_decimal(j.ram[0xE2]);
    remember(j, 0, seconds);
    j.now->reward = j.now->is_over ? 5999 - seconds : 0;
}

static void tetris_rules(Judging j) {
    j.now->score = j.now->is_over ? 0 : j.now->score;
}

static void tic_tac_toe_3d_rules(Judging j) {
    bool has_line = j.ram[0xFE] == 0x10 && j.ram[0xFF] == 0xF3;
    bool board_is_full = !memchr(j.ram + 0x9A, 0, 64);
    j.now->reward = !has_line ? 0 : j.ram[0xE1] == 8 ? 1 : -1;
    j.now->is_over = j.before.is_over || has_line || board_is_full;
}

// The count is true only during play.
static void time_pilot_rules(Judging j) {
    j.now->lives = (j.ram[0x80] & 0x0F) == 2 ? j.now->lives : j.before.lives;
}

// The byte counts hits taken.
static void trondead_rules(Judging j) {
    j.now->lives = 5 - j.now->lives;
}

static void turmoil_rules(Judging j) {
    set_score(j, j.now->score + 10 * j.ram[0xD3]);
}

// In the modes above 10, the aim is to lose every piece.
static void video_checkers_rules(Judging j) {
    int result = !has_checkers(j.ram, true) ? -1 : !has_checkers(j.ram, false) ? 1 : 0;
    settle_result(j, j.mode > 10 ? -result : result);
}

static void video_chess_rules(Judging j) {
    bool is_players_turn = j.ram[0xE1] == 0x82;
    j.now->reward = !is_players_turn ? 0 : j.ram[0xEE] == 0 ? 1 : j.ram[0xEE] == 1 ? -1 : 0;
    j.now->is_over = j.before.is_over || j.now->reward != 0;
}

// Each face of one colour pays 1.
static void video_cube_rules(Judging j) {
    enum {
        FINISHED_FACES,
        TIMER,
        SQUARES = 9
    };
    int finished = 0;
    for (int face = 0; face < 6; face++) {
        const uint8_t *squares = j.ram + 0xA0 + SQUARES * face;
        finished += memcmp(squares, squares + 1, SQUARES - 1) == 0;
    }
    int gained = finished - remember(j, FINISHED_FACES, finished);
    bool is_late = time_is_up(j, TIMER, 0xDB);
    j.now->reward = is_late ? -1 : gained;
    j.now->is_over = is_late || finished == 6;
}

// The bits count the balls played, and there may be an extra one.
static void video_pinball_rules(Judging j) {
    j.now->lives = 4 + (j.ram[0xA8] & 1) - j.now->lives;
}

static void wizard_of_wor_rules(Judging j) {
    set_score(j, wizard_of_wor_points(j.now->score));
    j.now->lives = j.ram[0xD7] & 1 ? j.before.lives : j.now->lives;
}

// Between rounds nothing is updated, so the last reward is paid again on every frame.
static void word_zapper_rules(Judging j) {
    if (j.ram[0xCF] == 0) {
        *j.now = j.before;
        return;
    }
    set_score(j, 2 - (int8_t)j.ram[0xDC]);
    j.now->is_over = j.now->score == 3 || j.ram[0xDE] == 0;
}
