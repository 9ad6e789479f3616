#include "pictures.h"
#include "vector.h"

#include <stdlib.h>

// What is remembered of one console's last picture.
typedef struct {
    Strips differed[TALLEST_SCREEN]; // where its two screens were not the same
    uint8_t images[];                // the first screen, the pooled colours, and those resized
} Cache;

Pictures *new_pictures(int consoles, int rows, bool is_pal, int channels, int width, int height) {
    size_t pixels = (size_t)rows * SCREEN_WIDTH;
    size_t resized_bytes = (size_t)width * height * channels;
    // Colour 0 is black, so a cache of zeros is right for blank screens.
    size_t cache_bytes = sizeof(Cache) + (1 + channels) * pixels + resized_bytes;
    cache_bytes = (cache_bytes + MOST_LANES - 1) & -MOST_LANES;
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

INLINE Strips differing_strips(const uint8_t *row, const uint8_t *other) {
    Strips strips = 0;
#pragma GCC unroll 10
    for (int x = 0; x < SCREEN_WIDTH; x += LANES) {
        strips |= words_set(load_bytes(row + x) ^ load_bytes(other + x)) << x / STRIP_PIXELS;
    }
    return strips;
}

// Remembers a row of the first screen, and returns the strips whose pooled colours may have
// changed. The second screen is not remembered: a strip counts as changed if the two screens differ
// there, or did last time. Reading less memory that way saves 6 % of a DQN step.
INLINE Strips update_row(const uint8_t *row, const uint8_t *other, uint8_t *remembered,
                         Strips *differed) {
    Strips changed = *differed;
    Bytes differences = {0};
#pragma GCC unroll 10
    for (int x = 0; x < SCREEN_WIDTH; x += LANES) {
        Bytes pixels = load_bytes(row + x);
        differences |= (pixels ^ load_bytes(remembered + x)) | (pixels ^ load_bytes(other + x));
    }
    *differed = 0;
    if (any_set(differences)) {
        *differed = differing_strips(row, other);
        changed |= *differed | differing_strips(row, remembered);
        memcpy(remembered, row, SCREEN_WIDTH);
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
    if (memcmp(screen, other, STRIP_PIXELS) == 0) {
#pragma GCC unroll 8
        for (int x = 0; x < STRIP_PIXELS; x++) {
            memcpy(pooled + 3 * x, palette->rgb[screen[x]], 3);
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
    Cache *cache = (Cache *)(pictures->caches + console * pictures->cache_bytes);
    uint8_t *pooled = cache->images + pixels;
    uint8_t *resized = pooled + pixels * pictures->channels;
    Strips changes[TALLEST_SCREEN];
    for (int row = 0; row < pictures->rows; row++) {
        int start = row * SCREEN_WIDTH;
        uint8_t *remembered = cache->images + start;
        prefetch_ahead(remembered, SCREEN_WIDTH);
        changes[row] = update_row(screen + start, other + start, remembered, &cache->differed[row]);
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
