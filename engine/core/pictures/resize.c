// The types and the order of the arithmetic here decide how halves are rounded. Keep them.
#include "resize.h"

#include "vector.h"

#include <float.h>

enum {
    BLENDING_ONE = 2048
}; // blending weights are whole numbers, out of this

static double scale_of(int sources, int size) {
    return 1 / ((double)size / sources);
}

static bool is_whole(double scale) {
    return __builtin_fabs(scale - (int)(scale + 0.5)) < DBL_EPSILON;
}

// To the nearest whole number, and halves to the even one. Floats this large have no fraction.
INLINE int rounded(float value) {
    const float TWO_TO_THE_23 = 8388608.0f;
    return (int)(value + TWO_TO_THE_23 - TWO_TO_THE_23);
}

// Each source weighs as much as it covers of the result's pixel. Slivers are left out.
static Sources covered_sources(int sources, double scale, int at, float *weights) {
    const double SLIVER = 1e-3;
    double start = at * scale;
    double end = start + scale;
    double width = scale < sources - start ? scale : sources - start;
    int end_of_whole = smaller((int)end, sources - 1);
    int first_whole = smaller((int)start + (start > (int)start), end_of_whole);
    Sources found = {first_whole, 0, weights};
    if (first_whole - start > SLIVER) {
        found.first--;
        weights[found.count++] = (float)((first_whole - start) / width);
    }
    for (int source = first_whole; source < end_of_whole; source++) {
        weights[found.count++] = (float)(1 / width);
    }
    if (end - end_of_whole > SLIVER) {
        double part = end - end_of_whole < 1 ? end - end_of_whole : 1;
        weights[found.count++] = (float)((part < width ? part : width) / width);
    }
    return found;
}

static Sources blended_sources(int sources, int size, int at, bool is_across, float *weights) {
    int first = (int)(at * scale_of(sources, size));
    float second = (float)((at + 1) - (first + 1) * ((double)size / sources));
    second = second <= 0 ? 0 : second - (float)(int)second;
    bool is_last = first >= sources - 1;
    if (is_last && is_across) {
        second = 0;
    }
    weights[0] = (float)rounded((1 - second) * BLENDING_ONE);
    weights[1] = (float)rounded(second * BLENDING_ONE);
    return (Sources){smaller(first, sources - 1), is_last ? 1 : 2, weights};
}

static void plan_axis(Resize *resize, Axis *axis, int sources, int size) {
    float *weights = axis->weights;
    axis->size = size;
    for (int at = 0; at < size; at++) {
        if (resize->method == BY_BLENDING) {
            axis->sources[at] =
                blended_sources(sources, size, at, axis == &resize->across, weights);
            weights += 2;
        } else {
            axis->sources[at] = covered_sources(sources, scale_of(sources, size), at, weights);
            weights += axis->sources[at].count;
        }
    }
}

// Returns the most taps that a pixel has, or 0 if the blocks cannot hold them.
static int plan_blocks(Resize *resize) {
    const int32_t OTHER_BYTES_ZERO = (int32_t)0x80808000;
    const int HALF = BLOCK_PIXELS / 2;
    int width = resize->across.size;
    int taps = 0;
    if (resize->method != BY_AREA || resize->channels != 1 || width < BLOCK_PIXELS) {
        return 0;
    }
    for (int x = 0; x < width; x += BLOCK_PIXELS) {
        Block *block = &resize->blocks[x / BLOCK_PIXELS];
        *block = (Block){.first_column = smaller(x, width - BLOCK_PIXELS)}; // the last overlaps
        for (int pixel = 0; pixel < BLOCK_PIXELS; pixel++) {
            Sources sources = resize->across.sources[block->first_column + pixel];
            if (pixel % HALF == 0) {
                block->starts[pixel / HALF] =
                    smaller(sources.first, SCREEN_WIDTH - HALF_BLOCK_BYTES);
            }
            int first = sources.first - block->starts[pixel / HALF];
            if (sources.count > BLOCK_TAPS || first + sources.count > HALF_BLOCK_BYTES) {
                return 0;
            }
            for (int tap = 0; tap < sources.count; tap++) {
                block->picks[tap][pixel] = OTHER_BYTES_ZERO | (first + tap);
                block->weights[tap][pixel] = sources.weights[tap];
            }
            taps = larger(taps, sources.count);
        }
    }
    return taps;
}

void plan_resize(Resize *resize, int rows, int channels, int width, int height) {
    resize->channels = channels;
    if (width > SCREEN_WIDTH || height > rows) {
        resize->method = BY_BLENDING;
    } else if (is_whole(scale_of(SCREEN_WIDTH, width)) && is_whole(scale_of(rows, height))) {
        resize->method = BY_FACTORS;
    } else {
        resize->method = BY_AREA;
    }
    plan_axis(resize, &resize->across, SCREEN_WIDTH, width);
    plan_axis(resize, &resize->down, rows, height);
    resize->taps = plan_blocks(resize);
    for (int strip = 0; strip < COUNT_OF(resize->first_column); strip++) {
        resize->first_column[strip] = 0;
        resize->end_column[strip] = 0;
        for (int x = 0; x < width; x++) {
            Sources sources = resize->across.sources[x];
            resize->first_column[strip] += sources.first + sources.count <= strip * STRIP_PIXELS;
            resize->end_column[strip] += sources.first < (strip + 1) * STRIP_PIXELS;
        }
    }
}

// In the next three functions, `corner` is the top left source pixel. Pixels are `channels` apart.

INLINE uint8_t by_area(const uint8_t *corner, int channels, Sources across, Sources down) {
    float total = 0;
    for (int row = 0; row < down.count; row++, corner += SCREEN_WIDTH * channels) {
        float line = 0;
        for (int column = 0; column < across.count; column++) {
            line += corner[column * channels] * across.weights[column];
        }
        total += line * down.weights[row];
    }
    return (uint8_t)smaller(rounded(total), 255);
}

INLINE uint8_t by_factors(const uint8_t *corner, int channels, Sources across, Sources down) {
    int sum = 0;
    for (int row = 0; row < down.count; row++, corner += SCREEN_WIDTH * channels) {
        for (int column = 0; column < across.count; column++) {
            sum += corner[column * channels];
        }
    }
    if (across.count == 2 && down.count == 2) {
        return (uint8_t)((sum + 2) / 4);
    }
    return (uint8_t)rounded((float)sum * (1.0f / (float)(across.count * down.count)));
}

INLINE uint8_t by_blending(const uint8_t *corner, int channels, Sources across, Sources down) {
    int total = 2;
    for (int row = 0; row < 2; row++, corner += (down.count - 1) * SCREEN_WIDTH * channels) {
        int line = corner[0] * (int)across.weights[0];
        line += corner[(across.count - 1) * channels] * (int)across.weights[1];
        total += (int)down.weights[row] * (line >> 4) >> 16;
    }
    return (uint8_t)(total >> 2);
}

#ifdef __AVX2__
// The arithmetic of `by_area`, eight pixels at a time.
INLINE void block_by_area(const Block *block, int taps, const uint8_t *row, Sources down,
                          uint8_t *result_row) {
    __m256 total = _mm256_setzero_ps();
    for (int number = 0; number < down.count; number++, row += SCREEN_WIDTH) {
        __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(row + block->starts[1]),
                                            (const __m128i *)(row + block->starts[0]));
        __m256 line = _mm256_setzero_ps();
#pragma GCC unroll 4
        for (int tap = 0; tap < taps; tap++) {
            __m256i picks = _mm256_loadu_si256((const __m256i *)block->picks[tap]);
            __m256 sources = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, picks));
            line += sources * _mm256_loadu_ps(block->weights[tap]);
        }
        total += line * down.weights[number];
    }
    __m256i whole = _mm256_cvtps_epi32(total);
    __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    _mm_storel_epi64((__m128i *)(result_row + block->first_column), _mm_packus_epi16(words, words));
}
#endif

static void resize_columns(const Resize *resize, const uint8_t *image, int y, int from, int to,
                           uint8_t *result) {
    int channels = resize->channels;
    Sources down = resize->down.sources[y];
#ifdef __AVX2__
    if (resize->taps) {
        const uint8_t *row = image + down.first * SCREEN_WIDTH;
        for (int x = from & -BLOCK_PIXELS; x < to; x += BLOCK_PIXELS) {
            const Block *block = &resize->blocks[x / BLOCK_PIXELS];
            if (resize->taps <= 3) { // as for 84 columns; a constant lets the loop unroll
                block_by_area(block, 3, row, down, result + y * resize->across.size);
            } else {
                block_by_area(block, BLOCK_TAPS, row, down, result + y * resize->across.size);
            }
        }
        return;
    }
#endif
    for (int x = from; x < to; x++) {
        Sources across = resize->across.sources[x];
        const uint8_t *corner = image + (down.first * SCREEN_WIDTH + across.first) * channels;
        uint8_t *pixel = result + (y * resize->across.size + x) * channels;
        for (int channel = 0; channel < channels; channel++) {
            if (resize->method == BY_AREA) {
                pixel[channel] = by_area(corner + channel, channels, across, down);
            } else if (resize->method == BY_FACTORS) {
                pixel[channel] = by_factors(corner + channel, channels, across, down);
            } else {
                pixel[channel] = by_blending(corner + channel, channels, across, down);
            }
        }
    }
}

void resize_changes(const Resize *resize, const uint8_t *image, const Strips *changes,
                    uint8_t *result) {
    for (int y = 0; y < resize->down.size; y++) {
        Sources down = resize->down.sources[y];
        Strips changed = 0;
        for (int row = 0; row < down.count; row++) {
            changed |= changes[down.first + row];
        }
        while (changed) {
            int first = __builtin_ctz(changed);
            int end = __builtin_ctz(changed + (1u << first)); // of this run of changed strips
            changed &= ~0u << end;
            resize_columns(resize, image, y, resize->first_column[first],
                           resize->end_column[end - 1], result);
        }
    }
}
