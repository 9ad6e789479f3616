// What the console's colour numbers look like, as ale-py shows them.
#pragma once

#include "compiler.h"

typedef struct {
    uint8_t rgb[256][3];
    uint8_t gray[256];
} Palette;

void make_palette(Palette *palette, bool is_pal);
