// LZ4's raw block format: https://github.com/lz4/lz4/blob/dev/doc/lz4_Block_format.md
//
// A block is a series of sequences. Each is a token byte, some literal bytes, and then a match:
// the distance back to bytes that were already written, which are to be repeated. The token holds
// both lengths, and a length of 15 or more continues in further bytes. The last has no match.
#pragma once

#include "compiler.h"

// Returns the block's length, which is at most `size + size / 255 + 16`.
size_t lz4_compress(const uint8_t *input, size_t size, uint8_t *block);

// False unless the block is well formed and holds exactly `size` bytes. It is safe for any input.
bool lz4_decompress(const uint8_t *block, size_t block_size, uint8_t *output, size_t size);
