"""The C codec, against the lz4 package."""

import lz4.block
import numpy as np
import pytest

from tickwire_engine import delta


def decode_in_python(data, sizes, counts, replace, bases, base_rows):
    """The slow, obvious twin of `delta.decode`."""
    newest, groups = list(bases[base_rows]), []
    for entry, (end, size, count) in enumerate(zip(sizes.cumsum(), sizes, counts, strict=True)):
        block = lz4.block.decompress(data[end - size : end], int(count) * bases.shape[1])
        changes = np.frombuffer(block, np.uint8).reshape(count, bases.shape[1])
        frames = np.bitwise_xor.accumulate(changes)
        groups.append(frames if replace[entry] else frames ^ newest[entry % len(newest)])
        newest[entry % len(newest)] = groups[-1][-1]
    return np.concatenate(groups)


def frames_like_a_games(dice, shape):
    """Runs, repeats and noise, in proportions that differ from call to call."""
    size = int(np.prod(shape))
    values = dice.integers(0, dice.choice([2, 256]), size, np.uint8)
    runs = values.repeat(dice.geometric(dice.choice([0.01, 0.3, 1]), size))[:size]
    return np.resize(runs[: dice.choice([3, 70, size])], shape)


def a_case(seed):
    dice = np.random.default_rng(seed)
    agents, steps, depth = dice.integers(1, 4, 3).tolist()
    size = dice.choice([1, 4, 12, 13, 16, 33, 300, 7056, 70_000], p=[0.124] * 8 + [0.008])
    stacks = frames_like_a_games(dice, (agents * steps, depth, size))
    counts = dice.integers(1, depth + 1, len(stacks), np.int32)
    bases, rows = frames_like_a_games(dice, (5, size)), dice.permutation(5)[:agents]
    return stacks, counts, dice.random(len(stacks)) < 0.3, bases, rows


def test_what_c_encodes_both_decoders_read():
    for seed in range(400):
        stacks, counts, replace, bases, rows = a_case(seed)
        sizes, data = delta.encode(stacks, counts, replace, moved := bases.copy(), rows)
        expected = np.concatenate([stack[-n:] for stack, n in zip(stacks, counts, strict=True)])
        for decode in (delta.decode, decode_in_python):
            assert np.array_equal(decode(data.data, sizes, counts, replace, bases, rows), expected)
        assert np.array_equal(moved[rows], stacks[-len(rows) :, -1])


def decode_one(block, size):
    lists = np.array([len(block)], np.int32), np.ones(1, np.int32), np.ones(1, bool)
    return delta.decode(memoryview(block), *lists, np.zeros((1, size), np.uint8), np.arange(1))


def test_c_reads_the_librarys_blocks_and_refuses_them_cut_or_of_another_size():
    for seed in range(200):
        frame = a_case(seed)[0][0, 0]
        block = lz4.block.compress(frame, "high_compression", store_size=False)
        assert np.array_equal(decode_one(block, len(frame))[0], frame)
        for damaged, size in [(block[:-1], len(frame)), (block, len(frame) + 1)]:
            with pytest.raises(ValueError, match="does not unpack"):
                decode_one(damaged, size)
    with pytest.raises(ValueError, match="does not unpack"):
        decode_one(b"\x10a\x02\x00\x00", 5)  # its match begins before the first byte
