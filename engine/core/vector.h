// As many bytes as the processor handles at once, in the compilers' portable vector types.
#pragma once

#include "compiler.h"

#ifdef __AVX2__
#include <immintrin.h>
enum {
    LANES = 32
};
#else
enum {
    LANES = 16
};
#endif
enum {
    MOST_LANES = 32
};

typedef uint8_t Bytes __attribute__((vector_size(LANES)));
typedef uint64_t Words __attribute__((vector_size(LANES)));

INLINE Bytes load_bytes(const uint8_t *from) {
    Bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

INLINE void store_bytes(uint8_t *to, Bytes bytes) {
    memcpy(to, &bytes, sizeof bytes);
}

INLINE Bytes repeated(uint8_t byte) {
    return (Bytes){0} + byte;
}

// Each lane of the mask is 0x00 or 0xFF.
INLINE Bytes blend(Bytes mask, Bytes if_set, Bytes if_clear) {
#ifdef __AVX2__
    return (Bytes)_mm256_blendv_epi8((__m256i)if_clear, (__m256i)if_set, (__m256i)mask);
#else
    return (mask & if_set) | (~mask & if_clear);
#endif
}

// In each lane, `if_set` where `test` is not zero, and otherwise `if_zero`.
INLINE Bytes choose(Bytes test, Bytes if_set, Bytes if_zero) {
    return blend((Bytes)(test == 0), if_zero, if_set);
}

// A bit for each lane that is not zero.
INLINE uint32_t lanes_set(Bytes bytes) {
#ifdef __AVX2__
    return ~(uint32_t)_mm256_movemask_epi8((__m256i)(bytes == 0));
#else
    // Each lane gets a bit of its own, and multiplying adds eight lanes up in the highest one.
    const uint64_t OWN_BITS = 0x8040201008040201;
    const uint64_t ONES = 0x0101010101010101;
    Words words = (Words)(bytes != 0) & OWN_BITS;
    return (uint32_t)(words[0] * ONES >> 56 | words[1] * ONES >> 56 << 8);
#endif
}

// A bit for each word of 8 bytes that is not zero.
INLINE uint32_t words_set(Bytes bytes) {
#ifdef __AVX2__
    return (uint32_t)_mm256_movemask_pd((__m256d)((Words)bytes == 0)) ^ 0xF;
#else
    return (((Words)bytes)[0] != 0) | (((Words)bytes)[1] != 0) << 1;
#endif
}

// Starts loading the memory that a forward pass will reach soon. Call it before using the `bytes`
// at `position`. A prefetch never faults, so it may go past the end of an array.
INLINE void prefetch_ahead(const uint8_t *position, int bytes) {
    const int DISTANCE = 1280;
    const int CACHE_LINE_BYTES = 64;
#pragma GCC unroll 4
    for (int i = 0; i < bytes; i += CACHE_LINE_BYTES) {
        __builtin_prefetch((const void *)((uintptr_t)position + DISTANCE + i));
    }
}

INLINE bool any_set(Bytes bytes) {
#ifdef __AVX2__
    return !_mm256_testz_si256((__m256i)bytes, (__m256i)bytes);
#else
    uint64_t all = 0;
    for (int word = 0; word < LANES / 8; word++) {
        all |= ((Words)bytes)[word];
    }
    return all != 0;
#endif
}
