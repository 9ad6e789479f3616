#include "tia.h"
#include "write_log.h"

// clang-format off
const uint8_t TIA_USED_BITS[TIA_REGISTERS] = {
    [VBLANK] = 0x82, [NUSIZ0] = 0x37, [NUSIZ1] = 0x37, [CTRLPF] = 0x37,
    [COLUP0] = 0xFE, [COLUP1] = 0xFE, [COLUPF] = 0xFE, [COLUBK] = 0xFE,
    [REFP0]  = 0x08, [REFP1]  = 0x08, [GRP0]   = 0xFF, [GRP1]   = 0xFF,
    [PF0]    = 0xF0, [PF1]    = 0xFF, [PF2]    = 0xFF,
    [ENAM0]  = 0x02, [ENAM1]  = 0x02, [ENABL]  = 0x02,
    [HMP0]   = 0xF0, [HMP1]   = 0xF0, [HMM0]   = 0xF0, [HMM1]   = 0xF0, [HMBL] = 0xF0,
    [VDELP0] = 0x01, [VDELP1] = 0x01, [VDELBL] = 0x01,
    [RESMP0] = 0x02, [RESMP1] = 0x02,
};

const bool ALWAYS_KEPT[TIA_REGISTERS] = {
    [VSYNC]  = true, [VBLANK] = true, [WSYNC]  = true,
    [NUSIZ0] = true, [NUSIZ1] = true, [CTRLPF] = true,
    [RESP0]  = true, [RESP1]  = true, [RESM0]  = true, [RESM1] = true,
    [RESBL]  = true, [HMOVE]  = true, [CXCLR]  = true,
};
// clang-format on

void tia_reset(Tia *tia) {
    *tia = (Tia){.vsync_ends = VSYNC_DISARMED};
}

// `cycle` is where the last frame ended. Its line becomes line 0.
void tia_start_frame(Tia *tia, const Television *television, uint32_t cycle) {
    uint32_t whole_lines = cycle - cycle % CYCLES_A_LINE;
    tia->released_at -= cycle - tia->first_cycle;
    tia->first_cycle = cycle % CYCLES_A_LINE;
    tia->hmove_cycle -= whole_lines;
    if (tia->vsync_ends != VSYNC_DISARMED) {
        tia->vsync_ends = (int32_t)((uint32_t)tia->vsync_ends - whole_lines * CLOCKS_A_CYCLE);
    }
    tia->first_row = television->first_line * CLOCKS_A_LINE;
    tia->beam_line = tia->first_row;
    tia->beam = tia->first_row;
    for (int reg = COLUP0; reg <= COLUBK; reg++) {
        int loss = television->is_pal && tia->last_frame_was_odd;
        tia->registers[reg] = (uint8_t)((tia->registers[reg] & TIA_USED_BITS[reg]) | loss);
    }
}

static bool is_start_of_line(int32_t clock) {
    return clock >= 0 && clock <= LAST_PAL_LINE * CLOCKS_A_LINE && clock % CLOCKS_A_LINE == 0;
}

bool tia_is_valid(const Tia *tia) {
    for (int reg = 0; reg < TIA_REGISTERS; reg++) {
        int loss = reg >= COLUP0 && reg <= COLUBK;
        if (tia->registers[reg] & ~(TIA_USED_BITS[reg] | loss)) {
            return false;
        }
    }
    for (int object = 0; object < MOVING_OBJECTS; object++) {
        if (tia->positions[object] >= SCREEN_WIDTH) {
            return false;
        }
    }
    return is_start_of_line(tia->first_row) && is_start_of_line(tia->beam_line) &&
           tia->first_row <= tia->beam_line && tia->beam_line <= tia->beam &&
           tia->beam <= tia->beam_line + CLOCKS_A_LINE && tia->hidden[P0] <= 1 &&
           tia->hidden[P1] <= 1 && tia->star_phase < 4 && tia->reflects <= 1;
}
