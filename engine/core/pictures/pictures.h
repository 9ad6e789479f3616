// From screens of colour numbers to what agents see: the palette, pooling and resizing.
//
// Little of a screen changes from one picture to the next. So each console's last screen and result
// are cached, and only the parts that differ are computed again. The cache is never saved.
#pragma once

#include "palette.h"
#include "resize.h"

typedef struct {
    int rows;
    int channels; // 1 for gray, or 3
    bool resizes;
    Palette palette;
    Resize resize;
    size_t result_bytes;
    size_t cache_bytes; // for each console
    uint8_t caches[];
} Pictures;

// A width of 0 keeps the screen's size. Returns NULL if there is no memory. Release it with `free`.
Pictures *new_pictures(int consoles, int rows, bool is_pal, int channels, int width, int height);

// Writes the brighter of two screens at each pixel. For one screen alone, give it twice.
// It changes only that console's cache, so threads may write different consoles' pictures at once.
void write_picture(Pictures *pictures, int console, const uint8_t *screen, const uint8_t *other,
                   uint8_t *out);
