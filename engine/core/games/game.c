// Reads the data of games.c.
#include "game.h"

static int32_t value_of(const Number *number, const uint8_t *ram) {
    int32_t value = 0;
    for (int i = 0; i < COUNT_OF(number->addresses) && number->addresses[i]; i++) {
        int byte = ram[number->addresses[i]];
        if (number->spelling == DECIMAL_PAIRS) {
            value = 100 * value + from_decimal(byte);
        } else if (number->spelling == WHOLE_BYTES) {
            value = 10 * value + byte;
        } else {
            value = 10 * value + ((byte & 0x0F) == 10 ? 0 : byte & 0x0F);
        }
    }
    return value;
}

static int32_t bits_at(Bits bits, const uint8_t *ram) {
    int byte = ram[bits.address];
    return bits.mask ? (byte & bits.mask) >> __builtin_ctz(bits.mask) : byte;
}

static bool holds(const Condition *condition, const Game *game, const Progress *progress,
                  const uint8_t *ram) {
    int32_t value;
    switch (condition->subject.address) {
    case THE_LIVES:
        value = progress->lives;
        break;
    case THE_SCORE:
        value = value_of(&game->score, ram);
        break;
    case THE_RIVAL:
        value = value_of(&game->rival, ram);
        break;
    default:
        value = bits_at(condition->subject, ram);
    }
    if (condition->comparison == EXCEEDS) {
        return value > condition->value;
    }
    return (value == condition->value) == (condition->comparison == EQUALS);
}

static bool is_over(const Game *game, const Progress *progress, const uint8_t *ram) {
    bool all = game->over_if_all[0].subject.address;
    bool any = false;
    for (int i = 0; i < MOST_CONDITIONS; i++) {
        if (game->over_if_all[i].subject.address) {
            all &= holds(&game->over_if_all[i], game, progress, ram);
        }
        if (game->over_if_any[i].subject.address) {
            any |= holds(&game->over_if_any[i], game, progress, ram);
        }
    }
    return all || any;
}

void judge_frame(const Game *game, Progress *progress, const uint8_t *ram, int mode) {
    Progress before = *progress;
    if (game->score.addresses[0]) {
        int32_t lead = value_of(&game->score, ram) - value_of(&game->rival, ram);
        progress->score = lead * (game->score_unit ? game->score_unit : 1);
        progress->reward = progress->score - before.score;
        if (progress->reward < 0) {
            progress->reward = game->pays_only_gains ? 0 : progress->reward + game->score_wraps;
        }
    }
    if (game->lives.address) {
        progress->lives = bits_at(game->lives, ram) + game->lives_plus;
    }
    progress->is_over = is_over(game, progress, ram);
    if (game->irregular) {
        game->irregular((Judging){ram, mode, before, progress});
    }
}

int32_t lives_shown(const Game *game, const Progress *progress) {
    if (game->lives_shown == ALWAYS_COUNTED) {
        return progress->lives;
    }
    if (game->lives_shown == ALWAYS_NONE || progress->is_over) {
        return 0;
    }
    return game->lives.address ? progress->lives : 1;
}

bool has_mode(const Game *game, int mode) {
    for (int i = 0; i < COUNT_OF(game->modes) && game->modes[i].step; i++) {
        Range range = game->modes[i];
        if (mode >= range.first && mode <= range.last && (mode - range.first) % range.step == 0) {
            return true;
        }
    }
    return !game->modes[0].step && mode == 0;
}
