// The rules and menus that the data in world_games.c cannot express. Only that file includes this.
//
// Some are plainly not what the game meant. They are multi-agent-ale-py's, and so they are ours.
#pragma once

#include "both_tables.h"

enum {
    STALLED_FRAMES = 5 // the slot of `Progress.other` that `stalls` uses
};

// Gives the first and third players one reward, and the second and fourth the other.
static void pay(Judging j, int32_t first, int32_t second) {
    for (int player = 0; player < MOST_PLAYERS; player++) {
        j.players->rewards[player] = player % 2 ? second : first;
    }
}

static void pay_lead(Judging j) {
    pay(j, j.now->reward, -j.now->reward);
}

// Whether a stall has just reached its limit, which costs the player who should have moved. The
// count then starts again. A frame that is not a stall sets the count to `restart`.
static bool stalls(Judging j, bool is_waiting, int restart, int limit) {
    int frames = is_waiting ? j.before.other[STALLED_FRAMES] + 1 : restart;
    j.now->other[STALLED_FRAMES] = frames >= limit ? 0 : frames;
    return frames >= limit;
}

static void two_boxers_rules(Judging j) {
    boxing_rules(j);
    pay_lead(j);
}

static void double_dunk_teams_menu(Resetting *resetting) {
    press_select(resetting, 1);
    double_dunk_choose(resetting, 0x40, mode_of(resetting) >> 4 & 1);
    double_dunk_choose_rules(resetting);
}

// The penalty is for not choosing a play.
static void double_dunk_teams_rules(Judging j) {
    int chosen = j.ram[0x89] >> 6;
    double_dunk_rules(j);
    if (stalls(j, j.ram[0x89] == 0 || chosen != 0, 1, 121)) {
        pay(j, chosen & 1 ? 0 : -1, chosen == 2 ? 0 : -1);
    }
}

static bool entombed_shows(const uint8_t *ram, int mode) {
    return ram[0xF4] == (mode == 1);
}

// Rivals are paid for the other's lost lives. In mode 3, both are paid for each new depth.
static void entombed_rules(Judging j) {
    bool is_deeper = j.ram[0xEF] > remember(j, 0, j.ram[0xEF]);
    set_score(j, j.players->lives[0] - j.players->lives[1]);
    if (j.mode == 3) {
        pay(j, is_deeper, is_deeper);
    } else {
        pay_lead(j);
    }
}

static void flag_capture_rules(Judging j) {
    j.now->is_over = j.players->scores[0] == 99 || j.players->scores[1] == 99;
}

static bool joust_shows(const uint8_t *ram, int mode) {
    return ram[0xF8] % 4 == mode;
}

static void joust_rules(Judging j) {
    for (int player = 0; player < 2; player++) {
        j.players->lives[player] = (int8_t)j.players->lives[player];
        j.now->is_over |= j.players->scores[player] >= 990000;
    }
}

// A player whom a robber has caught stays out. Otherwise the first to leave the maze wins.
static void maze_craze_rules(Judging j) {
    int32_t *lives = j.players->lives;
    const int32_t *before = j.players_before->lives;
    lives[0] = smaller(lives[0], before[0]);
    lives[1] = smaller(lives[1], before[1]);
    int result = (j.ram[0xEC] == 0xFF) - (j.ram[0xED] == 0xFF);
    j.now->is_over = result != 0 || lives[0] + lives[1] == -2;
    pay(j, lives[0] - before[0], lives[1] - before[1]);
    if (result == 0) {
        return;
    }
    if (lives[0] < 0) {
        j.players->rewards[1] = 1;
    } else if (lives[1] < 0) {
        j.players->rewards[0] = 1;
    } else {
        pay(j, result, -result);
    }
}

// The game is over once it has been nobody's turn for a while.
static void othello_pair_rules(Judging j) {
    int turn = j.ram[0xC0];
    j.now->other[0] = turn == 0 ? j.before.other[0] + 1 : 0;
    j.now->is_over = j.now->other[0] > 75;
    if (stalls(j, j.now->reward == 0, 1, 600)) {
        j.players->rewards[turn != 0xFF] = -1;
    }
}

// The penalty is for not serving.
static void pong_teams_rules(Judging j) {
    if (stalls(j, j.ram[0x8C] >> 4 == 0, 0, 120)) {
        bool first_serves = j.ram[0x92] != 0;
        pay(j, j.now->reward - first_serves, -j.now->reward - !first_serves);
    }
}

// The count of games played tells whose serve is late.
static void tennis_pair_rules(Judging j) {
    enum {
        GAMES_AHEAD, // as in `tennis_rules`
        GAMES_PLAYED = 2
    };
    tennis_rules(j);
    j.now->other[GAMES_PLAYED] += j.now->other[GAMES_AHEAD] != j.before.other[GAMES_AHEAD];
    pay_lead(j);
    if (stalls(j, j.ram[0xCC] != 0, 1, 180)) {
        int server = j.now->other[GAMES_PLAYED] % 2;
        pay(j, server - 1, -server);
    }
}

static bool video_checkers_pair_shows(const uint8_t *ram, int mode) {
    return from_decimal(ram[0xF6]) == mode;
}

static void video_checkers_pair_rules(Judging j) {
    bool is_seconds_turn = j.ram[0xC0] >> 4 != 0;
    bool is_late = stalls(j, remember(j, 0, is_seconds_turn) == is_seconds_turn, 1, 601);
    int result = !has_checkers(j.ram, true) ? -1 : !has_checkers(j.ram, false) ? 1 : 0;
    j.now->is_over = j.before.is_over || result;
    pay(j, result, -result);
    if (is_late && !result) {
        j.players->rewards[is_seconds_turn] = -1;
    }
}

// A lord who falls loses 1, and the last one standing gains 1.
static void warlords_rules(Judging j) {
    const int32_t *lives = j.players->lives;
    j.now->is_over = lives[0] + lives[1] + lives[2] + lives[3] <= -3;
    for (int player = 0; player < MOST_PLAYERS; player++) {
        bool has_fallen = lives[player] < j.players_before->lives[player];
        j.players->rewards[player] = j.now->is_over && lives[player] == 0 ? 1 : -has_fallen;
    }
}

static bool wizard_of_wor_shows(const uint8_t *ram, int mode) {
    return from_decimal(ram[0x81]) == mode;
}

// While a flag in RAM is set for a player, its count of lives is not read.
static void wizard_of_wor_pair_rules(Judging j) {
    for (int player = 0; player < 2; player++) {
        int32_t score = wizard_of_wor_points(j.players->scores[player]);
        j.players->scores[player] = score;
        j.players->rewards[player] = score - j.players_before->scores[player];
        if (j.ram[0xD7 - player] & 1) {
            j.players->lives[player] = j.players_before->lives[player];
        }
    }
}
