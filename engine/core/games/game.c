// Reads the data of games.c and world_games.c.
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

static int32_t in_points(const Game *game, int32_t score) {
    return score * (game->score_unit ? game->score_unit : 1);
}

static int32_t reward_for(const Game *game, int32_t gain) {
    return gain >= 0 ? gain : game->pays_only_gains ? 0 : gain + game->score_wraps;
}

// `lead_gained` is the reward that the game's own score gives the first player.
static void judge_players(const Game *game, Standings *standings, int32_t lead_gained,
                          const uint8_t *ram) {
    for (int player = 0; player < MOST_PLAYERS; player++) {
        const PlayerRules *rules = &game->players[player];
        if (rules->score.addresses[0]) {
            int32_t score = in_points(game, value_of(&rules->score, ram));
            standings->rewards[player] = reward_for(game, score - standings->scores[player]);
            standings->scores[player] = score;
        } else {
            standings->rewards[player] = player % 2 ? -lead_gained : lead_gained;
        }
        if (rules->lives.address) {
            int unit = game->lives_unit ? game->lives_unit : 1;
            standings->lives[player] = bits_at(rules->lives, ram) * unit + game->lives_plus;
        }
    }
}

void judge_frame(const Game *game, Progress *progress, Standings *standings, const uint8_t *ram,
                 int mode) {
    Judging judging = {ram, mode, *progress, progress};
    if (game->score.addresses[0]) {
        progress->score =
            in_points(game, value_of(&game->score, ram) - value_of(&game->rival, ram));
        progress->reward = reward_for(game, progress->score - judging.before.score);
    }
    if (game->lives.address) {
        progress->lives = bits_at(game->lives, ram) + game->lives_plus;
    }
    progress->is_over = is_over(game, progress, ram);
    Standings standings_before;
    if (game->has_several_players) {
        standings_before = *standings;
        judging.players_before = &standings_before;
        judging.players = standings;
        judge_players(game, standings, progress->reward, ram);
    }
    if (game->irregular) {
        game->irregular(judging);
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
