#include "pictures.h"
#include "vector.h"

#include <stdlib.h>

Pictures *new_pictures(int consoles, int rows, bool is_pal, int channels, int width, int height) {
    size_t pixels = (size_t)rows * SCREEN_WIDTH;
    size_t resized_bytes = (size_t)width * height * channels;
    // A cache is the two screens, their pooled colours, and those resized. Colour 0 is black, so
    // all zeros is a true cache of blank screens.
    size_t cache_bytes = (2 + channels) * pixels + resized_bytes;
    Pictures *pictures = calloc(1, sizeof *pictures + consoles * cache_bytes);
    if (pictures) {
        pictures->rows = rows;
        pictures->channels = channels;
        pictures->resizes = width > 0;
        pictures->result_bytes = pictures->resizes ? resized_bytes : pixels * channels;
        pictures->cache_bytes = cache_bytes;
        make_palette(&pictures->palette, is_pal);
        if (pictures->resizes) {
            plan_resize(&pictures->resize, rows, channels, width, height);
        }
    }
    return pictures;
}

// Brings a row of both remembered screens up to date, and returns where either had changed.
INLINE Strips take_row(const uint8_t *screen, const uint8_t *other, uint8_t *seen) {
    Bytes differences[SCREEN_WIDTH / LANES];
    Bytes any = {0};
#pragma GCC unroll 10
    for (int x = 0; x < SCREEN_WIDTH; x += LANES) {
        differences[x / LANES] = (load_bytes(screen + x) ^ load_bytes(seen + x)) |
                                 (load_bytes(other + x) ^ load_bytes(seen + SCREEN_WIDTH + x));
        any |= differences[x / LANES];
    }
    if (!any_set(any)) {
        return 0;
    }
    memcpy(seen, screen, SCREEN_WIDTH);
    memcpy(seen + SCREEN_WIDTH, other, SCREEN_WIDTH);
    uint64_t strips[SCREEN_WIDTH / STRIP_PIXELS];
    memcpy(strips, differences, sizeof strips);
    Strips changed = 0;
#pragma GCC unroll 20
    for (int strip = 0; strip < COUNT_OF(strips); strip++) {
        changed |= (Strips)(strips[strip] != 0) << strip;
    }
    return changed;
}

INLINE void pool_strip(const Pictures *pictures, const uint8_t *screen, const uint8_t *other,
                       uint8_t *restrict pooled) {
    const Palette *palette = &pictures->palette;
    if (pictures->channels == 1) {
#pragma GCC unroll 8
        for (int x = 0; x < STRIP_PIXELS; x++) {
            pooled[x] = (uint8_t)larger(palette->gray[screen[x]], palette->gray[other[x]]);
        }
        return;
    }
    for (int x = 0; x < STRIP_PIXELS; x++) {
#pragma GCC unroll 3
        for (int channel = 0; channel < 3; channel++) {
            int one = palette->rgb[screen[x]][channel];
            pooled[3 * x + channel] = (uint8_t)larger(one, palette->rgb[other[x]][channel]);
        }
    }
}

void write_picture(Pictures *pictures, int console, const uint8_t *screen, const uint8_t *other,
                   uint8_t *out) {
    int pixels = pictures->rows * SCREEN_WIDTH;
    uint8_t *seen = pictures->caches + console * pictures->cache_bytes;
    uint8_t *pooled = seen + 2 * pixels;
    uint8_t *resized = pooled + pixels * pictures->channels;
    Strips changes[TALLEST_SCREEN];
    for (int row = 0; row < pictures->rows; row++) {
        int start = row * SCREEN_WIDTH;
        changes[row] = take_row(screen + start, other + start, seen + 2 * start);
        for (Strips left = changes[row]; left; left &= left - 1) {
            int at = start + STRIP_PIXELS * __builtin_ctz(left);
            pool_strip(pictures, screen + at, other + at, pooled + at * pictures->channels);
        }
    }
    if (pictures->resizes) {
        resize_changes(&pictures->resize, pooled, changes, resized);
    }
    memcpy(out, pictures->resizes ? resized : pooled, pictures->result_bytes);
}
