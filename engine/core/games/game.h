// How a game is described: its hardware, how a reset reaches a mode, and its rules.
//
// These follow the Arcade Learning Environment's definitions. A field that is left out has the
// usual value. Addresses index `Machine.ram`, so those below 0x80 are in the cartridge's RAM.
#pragma once

#include "console/machine.h"

// What the rules remember from one frame to the next.
typedef struct {
    int32_t reward; // of the last frame
    int32_t score;
    int32_t lives;
    int32_t is_over;
    int32_t other[6]; // an irregular game's own
} Progress;

// What the rules of a game for several players remember besides, for each player.
typedef struct {
    int32_t rewards[MOST_PLAYERS]; // of the last frame
    int32_t scores[MOST_PLAYERS];
    int32_t lives[MOST_PLAYERS]; // a player with fewer than 0 is out of the game
} Standings;

// A number in RAM, most significant part first.
typedef struct {
    enum {
        DECIMAL_PAIRS,  // two digits to a byte
        WHOLE_BYTES,    // one digit to a byte
        BLANKED_DIGITS, // one to each low nibble, where 10 is a blank
    } spelling;
    uint8_t addresses[6];
} Number;

// Some bits of a byte of RAM, shifted down. A condition may also name the two below.
typedef struct {
    uint16_t address;
    uint8_t mask; // all of them if 0
} Bits;
enum {
    THE_LIVES = 0x100,
    THE_SCORE,
    THE_RIVAL
};

typedef struct {
    Bits subject;
    enum {
        EQUALS,
        DIFFERS_FROM,
        EXCEEDS
    } comparison;
    int32_t value;
} Condition;
enum {
    MOST_CONDITIONS = 4
};

typedef struct {
    int16_t first, last, step;
} Range;

typedef struct {
    uint8_t action; // an Action
    uint16_t frames;
} Press;

struct Resetting;

// A reset presses SELECT until RAM shows the mode, and then RESET.
typedef struct {
    uint8_t first_press; // frames of a press that is made whatever RAM shows
    uint8_t press;       // frames of each further press; 0 if the game has nothing to select
    uint8_t address;     // this byte must equal mode * times + plus
    uint8_t times;       // 1 if 0
    int8_t plus;
    bool (*shows)(const uint8_t *ram, int mode); // in place of that test
    void (*before)(struct Resetting *resetting); // what an irregular game does first,
    void (*after)(struct Resetting *resetting);  // and last
} Selection;

// What a frame's rules see. `now` has been updated from the game's data, so they only amend it.
typedef struct {
    const uint8_t *ram;
    int mode;
    Progress before;
    Progress *now;
    const Standings *players_before; // both are NULL in a game for one player
    Standings *players;
} Judging;

// Where one of several players has a score or lives of its own.
typedef struct {
    Number score;
    Bits lives;
} PlayerRules;

typedef struct {
    const char *name;

    CartridgeType cartridge;
    Controller controller;
    int32_t most_resistance; // of its paddle
    uint8_t first_line;      // of its picture, usually 34
    uint16_t height;         // usually 210, or 250 if it turns out to be PAL
    bool lacks_bar;
    uint8_t power_on_difficulty;
    bool is_declared_pal; // so no frames are run to find out

    uint32_t actions;     // a bit for each that it uses; all of them if 0
    bool ignores_fire;    // any action with FIRE is played as NOOP
    uint8_t difficulties; // a bit for each; only difficulty 0 if 0
    Range modes[3];       // a load uses the first; only mode 0 if there are none
    Selection selection;
    Press opening[3]; // played at the end of each reset

    Number score;
    Number rival;        // subtracted from the score
    int32_t score_unit;  // 1 if 0
    int32_t score_wraps; // added to a fall of the score
    bool pays_only_gains;
    Bits lives;
    int8_t lives_plus;
    enum {
        NONE_WHEN_OVER, // and otherwise the count, or 1 if the game has none
        ALWAYS_COUNTED,
        ALWAYS_NONE,
    } lives_shown;
    Condition over_if_all[MOST_CONDITIONS];
    Condition over_if_any[MOST_CONDITIONS];
    void (*irregular)(Judging judging);
    Progress start;

    // A game for several players is driven as multi-agent-ale-py drives it. If the players have
    // no scores of their own, odd players gain what `score` gains, and even players lose it.
    bool has_several_players;
    PlayerRules players[MOST_PLAYERS];
    int8_t lives_unit; // a player's lives are its bits * lives_unit + lives_plus; 1 if 0
    int8_t start_lives;

    // The order in which ale-py saves Progress: Reward, Score, End, Lives, a digit for one of
    // `other`, and - for what we do not take. Usually "RSEL", or "RSE" in a game without lives.
    const char *saved;
} Game;

extern const Game GAMES[];
extern const int GAME_COUNT;
extern const Game WORLD_GAMES[]; // those for several players
extern const int WORLD_GAME_COUNT;

// Brings `progress` up to date after a frame, and `standings` too if the game has several players.
void judge_frame(const Game *game, Progress *progress, Standings *standings, const uint8_t *ram,
                 int mode);
int32_t lives_shown(const Game *game, const Progress *progress);

bool has_mode(const Game *game, int mode);
