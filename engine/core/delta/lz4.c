#include "delta/lz4.h"

enum {
    SHORTEST_MATCH = 4,
    FARTHEST_MATCH = 65535,
    LONG_LENGTH = 15, // in a token, this means that more bytes of the length follow
    // The format keeps matches away from a block's end, so that decoders can copy whole words.
    LAST_LITERALS = 5,
    LAST_MATCH_START = 12,
    HASH_BITS = 11,
    // Each time that this many searches in a row have failed, the search skips one more byte.
    MISSES_PER_SKIP = 64,
};

INLINE uint32_t load_32(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

INLINE uint64_t load_64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

INLINE size_t token_part(size_t length) {
    return length < LONG_LENGTH ? length : LONG_LENGTH;
}

static uint8_t *write_long_length(uint8_t *out, size_t length) {
    if (length >= LONG_LENGTH) {
        for (length -= LONG_LENGTH; length >= 255; length -= 255)
            *out++ = 255;
        *out++ = length;
    }
    return out;
}

static uint8_t *write_literals(uint8_t *out, const uint8_t *literals, size_t count,
                               size_t extra_match) {
    *out++ = token_part(count) << 4 | token_part(extra_match);
    out = write_long_length(out, count);
    memcpy(out, literals, count);
    return out + count;
}

static size_t common_length(const uint8_t *earlier, const uint8_t *here, size_t most) {
    size_t length = 0;
    while (length + 8 <= most && load_64(earlier + length) == load_64(here + length))
        length += 8;
    while (length < most && earlier[length] == here[length])
        length++;
    return length;
}

size_t lz4_compress(const uint8_t *input, size_t size, uint8_t *block) {
    uint32_t last_seen[1 << HASH_BITS] = {0}; // by the hash of the four bytes at that position
    uint8_t *out = block;
    size_t written = 0, misses = 0;
    for (size_t at = 1; at + LAST_MATCH_START <= size;) {
        uint32_t word = load_32(input + at);
        uint32_t *entry = &last_seen[word * 2654435761u >> (32 - HASH_BITS)];
        // Differences between frames are mostly runs of zeros, and a run matches itself.
        size_t earlier = load_64(input + at - 1) == load_64(input + at) ? at - 1 : *entry;
        *entry = at;
        if (at - earlier > FARTHEST_MATCH || load_32(input + earlier) != word) {
            at += 1 + misses++ / MISSES_PER_SKIP;
            continue;
        }
        while (at > written && earlier > 0 && input[at - 1] == input[earlier - 1]) {
            at--;
            earlier--;
        }
        size_t length = common_length(input + earlier, input + at, size - LAST_LITERALS - at);
        out = write_literals(out, input + written, at - written, length - SHORTEST_MATCH);
        *out++ = (at - earlier) & 0xFF;
        *out++ = (at - earlier) >> 8;
        out = write_long_length(out, length - SHORTEST_MATCH);
        at += length;
        written = at;
        misses = 0;
    }
    return write_literals(out, input + written, size - written, 0) - block;
}

// Adds the further bytes of a length to the token's part of it. False if the block ends first.
static bool read_long_length(const uint8_t **in, const uint8_t *end, size_t *length) {
    for (bool has_more = *length == LONG_LENGTH; has_more; has_more = *(*in)++ == 255) {
        if (*in == end)
            return false;
        *length += **in;
    }
    return true;
}

// A match may overlap its own copy. Each round doubles what can be copied at once.
static void repeat(uint8_t *out, size_t distance, size_t length) {
    const uint8_t *source = out - distance;
    if (distance == 1) {
        memset(out, *source, length);
        return;
    }
    for (; length > distance; distance *= 2) {
        memcpy(out, source, distance);
        out += distance;
        length -= distance;
    }
    memcpy(out, source, length);
}

bool lz4_decompress(const uint8_t *block, size_t block_size, uint8_t *output, size_t size) {
    const uint8_t *in = block, *end = block + block_size;
    size_t at = 0;
    while (in < end) {
        size_t literals = *in >> 4, match = *in & 15;
        in++;
        if (!read_long_length(&in, end, &literals))
            return false;
        if (literals > (size_t)(end - in) || literals > size - at)
            return false;
        memcpy(output + at, in, literals);
        in += literals;
        at += literals;
        if (end - in < 2)
            return in == end && at == size;
        size_t distance = in[0] | in[1] << 8;
        in += 2;
        if (!read_long_length(&in, end, &match))
            return false;
        match += SHORTEST_MATCH;
        if (distance == 0 || distance > at || match > size - at)
            return false;
        repeat(output + at, distance, match);
        at += match;
    }
    return false;
}
