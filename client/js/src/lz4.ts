const MIN_MATCH = 4;

/** Unpacks one raw LZ4 block, which must fill `output` exactly. */
export function unpackBlock(block: Uint8Array, output: Uint8Array): void {
  let read = 0;
  let written = 0;

  function length(nibble: number): number {
    if (nibble < 15) return nibble;
    let total = nibble;
    let byte: number;
    do {
      check(read < block.length);
      byte = block[read++];
      total += byte;
    } while (byte === 255);
    return total;
  }

  while (read < block.length) {
    const token = block[read++];
    const literals = length(token >> 4);
    check(read + literals <= block.length && written + literals <= output.length);
    for (const end = read + literals; read < end; ) output[written++] = block[read++];
    if (read === block.length) break;

    check(read + 2 <= block.length);
    const distance = block[read] | (block[read + 1] << 8);
    read += 2;
    const end = written + length(token & 15) + MIN_MATCH;
    check(distance > 0 && distance <= written && end <= output.length);
    if (distance === 1) {
      // A run of one byte, which is most of a delta.
      output.fill(output[written - 1], written, end);
      written = end;
    }
    // A match may overlap its own output, so each pass copies all that there is so far.
    const start = written - distance;
    while (written < end) {
      const count = Math.min(written - start, end - written);
      output.copyWithin(written, start, start + count);
      written += count;
    }
  }
  check(written === output.length);
}

function check(holds: boolean): void {
  if (!holds) throw new Error("the server sent a malformed LZ4 block");
}
