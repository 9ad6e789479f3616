// OpenCV's area resize, with the rounding that it has on x86-64, on any processor.
#pragma once

#include "video/tia.h"

// A row of the screen is 20 strips of 8 pixels. A bit for each says that it has changed.
enum {
    STRIP_PIXELS = 8,
    LONGEST_SIDE = 512
};
typedef uint32_t Strips;

// The run of source pixels behind one pixel of the result, along one axis.
typedef struct {
    int first;
    int count;
    const float *weights;
} Sources;

typedef struct {
    int size;
    Sources sources[LONGEST_SIDE];
    float weights[2 * LONGEST_SIDE + TALLEST_SCREEN];
} Axis;

// Eight neighbouring pixels of a gray result, laid out for AVX2. Each half of them takes its
// sources from 16 bytes of the row, and a tap is one source of each, or a weight of 0.
enum {
    BLOCK_PIXELS = 8,
    BLOCK_TAPS = 4,
    HALF_BLOCK_BYTES = 16
};
typedef struct {
    int32_t picks[BLOCK_TAPS][BLOCK_PIXELS];
    float weights[BLOCK_TAPS][BLOCK_PIXELS];
    int starts[2];
    int first_column;
} Block;

typedef struct {
    enum {
        BY_AREA,     // both sides shrink or stay
        BY_FACTORS,  // and both by a whole factor
        BY_BLENDING, // a side grows
    } method;
    int channels;
    Axis across, down;
    // For each strip of the screen, the result's columns that depend on it: from and up to.
    int first_column[SCREEN_WIDTH / STRIP_PIXELS];
    int end_column[SCREEN_WIDTH / STRIP_PIXELS];
    int taps; // of the blocks, or 0 if they cannot do this resize
    Block blocks[SCREEN_WIDTH / BLOCK_PIXELS];
} Resize;

void plan_resize(Resize *resize, int rows, int channels, int width, int height);

// Recomputes the pixels of the result that depend on the changed strips of each row.
void resize_changes(const Resize *resize, const uint8_t *image, const Strips *changes,
                    uint8_t *result);
