// The few hints that the core gives to GCC and Clang.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "snapshots and the 6502 are little-endian");

#define INLINE static inline __attribute__((always_inline))
#define NOT_INLINED __attribute__((noinline))
#define RUNS_AT_LOAD __attribute__((constructor))
#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof(*(array))))

INLINE int smaller(int one, int other) {
    return one < other ? one : other;
}

INLINE int larger(int one, int other) {
    return one > other ? one : other;
}

// A byte of two decimal digits. Nibbles over 9 count as 10 to 15, which games rely on.
INLINE int from_decimal(int byte) {
    return 10 * (byte >> 4) + (byte & 0x0F);
}
