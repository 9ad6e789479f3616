#include "ale_state.h"
#include "processor/operations.h"

#define ALE_TRUE 0xFAB1FAB2u
#define ALE_FALSE 0xBAD1BAD2u

enum {
    FINISHED_BIT = 1,
    HALTED_BIT = 2,
    SOUND_FIELDS = 7,
    CARTRIDGE_NAME_START = 9
};

// Once it has failed, it gives zeros.
typedef struct {
    const uint8_t *next;
    size_t left;
    bool failed;
} Reader;

static Reader take(Reader *reader, size_t size) {
    if (reader->failed || size > reader->left) {
        reader->failed = true;
        return (Reader){reader->next, 0, true};
    }
    reader->next += size;
    reader->left -= size;
    return (Reader){reader->next - size, size, false};
}

// Flags come as 0 or 1.
static uint32_t number(Reader *reader) {
    Reader bytes = take(reader, 4);
    uint32_t value = 0;
    for (size_t i = 0; i < bytes.left; i++) {
        value |= (uint32_t)bytes.next[i] << 8 * i;
    }
    return value == ALE_TRUE ? 1 : value == ALE_FALSE ? 0 : value;
}

static uint8_t byte(Reader *reader) {
    return (uint8_t)number(reader);
}

static void skip(Reader *reader, int numbers) {
    take(reader, 4 * (size_t)numbers);
}

static Reader text(Reader *reader) {
    return take(reader, number(reader));
}

static void expect(Reader *reader, size_t start, const char *name) {
    Reader found = text(reader);
    size_t size = strlen(name);
    reader->failed |= found.left != start + size || memcmp(found.next + start, name, size) != 0;
}

// An array, after its length.
static void read_bytes(Reader *reader, uint8_t *to, uint32_t count) {
    reader->failed |= number(reader) != count;
    for (uint32_t i = 0; i < count; i++) {
        to[i] = byte(reader);
    }
}

// As C++ prints one: the words, and then the position unless it has rotated them instead.
static void read_twister(Reader *reader, Twister *twister) {
    Reader words = text(reader);
    uint32_t values[TWISTER_WORDS + 1] = {0};
    int last = 0;
    for (size_t i = 0; i < words.left && last <= TWISTER_WORDS; i++) {
        if (words.next[i] == ' ') {
            last++;
        } else {
            values[last] = 10 * values[last] + words.next[i] - '0';
        }
    }
    reader->failed |= last != TWISTER_WORDS - 1 && last != TWISTER_WORDS;
    memcpy(twister->words, values, sizeof twister->words);
    twister->next = last == TWISTER_WORDS ? values[TWISTER_WORDS] : TWISTER_WORDS;
}

static void read_processor(Reader *reader, Machine *machine) {
    static const uint8_t FLAGS[] = {FLAG_N, FLAG_V, 0, FLAG_D, FLAG_I, FLAG_Z, FLAG_C};
    Processor *processor = &machine->processor;
    expect(reader, 0, "M6502Low");
    processor->a = byte(reader);
    processor->x = byte(reader);
    processor->y = byte(reader);
    processor->sp = byte(reader);
    skip(reader, 1);
    processor->pc = (uint16_t)number(reader);
    unsigned flags = FLAGS_ALWAYS_PUSHED | FLAG_Z; // it saves the opposite of Z
    for (int i = 0; i < COUNT_OF(FLAGS); i++) {
        flags ^= number(reader) ? FLAGS[i] : 0;
    }
    Registers r = load_registers(processor);
    if (flags_of(&r) != flags) { // many results give the same flags, and ours may be one of them
        set_flags(&r, flags);
        store_registers(&r);
    }
    uint32_t status = number(reader);
    processor->halted = (status & HALTED_BIT) != 0;
    machine->frame_state = status & FINISHED_BIT ? FRAME_FINISHED : FRAME_PARTIAL;
}

// ale-py counts cycles from the frame's start, which only its TIA's part places within line 0. So
// these two parts leave their times in ale-py's terms.
static void read_riot(Reader *reader, Machine *machine) {
    Riot *riot = &machine->riot;
    expect(reader, 0, "M6532");
    read_bytes(reader, machine->ram + RAM_START, RAM_BYTES);
    riot->start = byte(reader);
    riot->shift = byte(reader) & 0x0F;
    riot->loaded_at = number(reader);
    uint32_t seen_at = number(reader);
    riot->seen = byte(reader);
    riot->seen_late = riot->seen ? (int32_t)(seen_at - timer_last_cycle_at(riot, 0)) : 0;
    riot->direction_a = byte(reader);
    skip(reader, 1);
}

static void read_dpc(Reader *reader, Dpc *dpc) {
    read_bytes(reader, dpc->tops, DPC_FETCHERS);
    read_bytes(reader, dpc->bottoms, DPC_FETCHERS);
    skip(reader, 1);
    for (int fetcher = 0; fetcher < DPC_FETCHERS; fetcher++) {
        dpc->counters[fetcher] = (uint16_t)number(reader);
    }
    read_bytes(reader, dpc->flags, DPC_FETCHERS);
    read_bytes(reader, dpc->plays_music, sizeof dpc->plays_music);
    dpc->random = byte(reader);
    dpc->music_read_at = number(reader);
    uint32_t fraction = number(reader);
    if (fraction != (uint32_t)(int32_t)(dpc->music_fraction * 1e8)) { // ours has more digits
        dpc->music_fraction = fraction / 1e8;
    }
}

static void read_cartridge(Reader *reader, Machine *machine, CartridgeType type) {
    Cartridge *cartridge = &machine->cartridge;
    expect(reader, CARTRIDGE_NAME_START, SCHEMES[type].name);
    if (type == CART_E0) {
        read_bytes(reader, cartridge->banks, E0_SWITCHED_QUARTERS + 1);
        cartridge->banks[E0_SWITCHED_QUARTERS] = 0;
    } else if (SCHEMES[type].hotspots) {
        cartridge->banks[0] = byte(reader);
    }
    if (SCHEMES[type].has_ram) {
        read_bytes(reader, machine->ram, CARTRIDGE_RAM_BYTES);
    }
    if (type == CART_DPC) {
        read_dpc(reader, &cartridge->dpc);
        cartridge->dpc.music_read_at += machine->tia.first_cycle;
    }
}

// Each of these registers is saved as a number or a flag that is this much smaller.
static void read_registers(Reader *reader, Tia *tia, int first, int last, unsigned times) {
    for (int reg = first; reg <= last; reg++) {
        int loss = reg >= COLUP0 && reg <= COLUBK;
        tia->registers[reg] = (uint8_t)(number(reader) * times & (TIA_USED_BITS[reg] | loss));
    }
}

static void read_objects(Reader *reader, Tia *tia) {
    read_registers(reader, tia, VSYNC, VBLANK, 1);
    read_registers(reader, tia, NUSIZ0, CTRLPF, 1);
    skip(reader, 1);
    read_registers(reader, tia, REFP0, REFP1, TIA_USED_BITS[REFP0]);
    uint32_t playfield = number(reader);
    tia->registers[PF0] = (uint8_t)(playfield << 4);
    tia->registers[PF1] = (uint8_t)(playfield >> 4);
    tia->registers[PF2] = (uint8_t)(playfield >> 12);
    read_registers(reader, tia, GRP0, GRP1, 1);
    tia->delayed_graphics[P0] = byte(reader);
    tia->delayed_graphics[P1] = byte(reader);
    read_registers(reader, tia, ENAM0, ENABL, ENABLED);
    tia->delayed_ball = number(reader) ? ENABLED : 0;
    read_registers(reader, tia, HMP0, HMBL, 16);
    read_registers(reader, tia, VDELP0, VDELBL, 1);
    read_registers(reader, tia, RESMP0, RESMP1, ENABLED);

    static const uint8_t OUR_LATCHES[] = {1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 15, 14};
    uint32_t collisions = number(reader);
    tia->collisions = 0;
    for (int latch = 0; latch < COUNT_OF(OUR_LATCHES); latch++) {
        tia->collisions |= (uint16_t)((collisions >> latch & 1) << OUR_LATCHES[latch]);
    }
    for (int object = 0; object < MOVING_OBJECTS; object++) {
        tia->positions[object] = byte(reader);
    }
    skip(reader, 2);
}

static void read_tia(Reader *reader, Tia *tia) {
    expect(reader, 0, "TIA");
    uint32_t line_zero = number(reader);
    tia->first_cycle = -line_zero / CLOCKS_A_CYCLE;
    tia->first_row = (int32_t)(number(reader) - line_zero);
    skip(reader, 1);
    tia->beam = (int32_t)(number(reader) - line_zero);
    tia->beam_line = (int32_t)(tia->beam + number(reader) - CLOCKS_A_LINE);
    tia->last_frame_was_odd = number(reader) % 2;
    skip(reader, 1);
    uint32_t vsync_ends = number(reader);
    bool is_armed = (int32_t)vsync_ends < VSYNC_DISARMED / 2;
    tia->vsync_ends = is_armed ? (int32_t)(vsync_ends - line_zero) : VSYNC_DISARMED;
    skip(reader, 1);
    read_objects(reader, tia);
    tia->hmove_cycle = (uint32_t)((int32_t)(number(reader) - line_zero) / CLOCKS_A_CYCLE);
    tia->bar = byte(reader);
    tia->stars = byte(reader);
    tia->star_phase = byte(reader);
    skip(reader, 1);
    tia->released_at = number(reader);
    expect(reader, 0, "TIASound");
    skip(reader, SOUND_FIELDS);
}

static void read_progress(Reader *reader, const Game *game, Progress *progress) {
    const char *usual = game->lives.address ? "RSEL" : "RSE";
    for (const char *letter = game->saved ? game->saved : usual; *letter; letter++) {
        int32_t value = (int32_t)number(reader);
        switch (*letter) {
        case 'R':
            progress->reward = value;
            break;
        case 'S':
            progress->score = value;
            break;
        case 'E':
            progress->is_over = value;
            break;
        case 'L':
            progress->lives = value;
            break;
        case '-':
            break;
        default:
            progress->other[*letter - '0'] = value;
        }
    }
}

bool read_ale_state(const GameInfo *info, State *state, const uint8_t *bytes, size_t size) {
    Reader reader = {bytes, size, false};
    Machine *machine = &state->machine;
    state->paddle = (int32_t)number(&reader);
    skip(&reader, 1); // the idle paddle
    state->frame_number = (int32_t)number(&reader);
    state->episode_frame_number = (int32_t)number(&reader);
    state->mode = (int32_t)number(&reader);
    state->difficulty = number(&reader);
    skip(&reader, 1); // the length of what follows
    text(&reader);    // the ROM's hash
    expect(&reader, 0, "System");
    machine->cycle = number(&reader);
    read_twister(&reader, &state->console_generator);
    read_processor(&reader, machine);
    read_riot(&reader, machine);
    read_tia(&reader, &machine->tia);
    machine->cycle += machine->tia.first_cycle;
    machine->riot.loaded_at += machine->tia.first_cycle;
    read_cartridge(&reader, machine, info->hardware.rom.type);
    read_progress(&reader, info->game, &state->progress);
    skip(&reader, 1); // that the generator follows
    read_twister(&reader, &state->action_generator);
    skip(&reader, 2); // the paddles' limits
    return !reader.failed && reader.left == 0 && state_is_valid(info, state);
}
