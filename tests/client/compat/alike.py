from tests.reference import assert_same


def assert_go_on_alike(ours, theirs, steps=12):
    for step in range(steps):
        (seen, *signals, _), (shown, *expected, _) = ours.step(step % 2), theirs.step(step % 2)
        assert_same(seen, shown)
        assert signals == expected
        if any(signals[1:]):
            assert_same(ours.reset()[0], theirs.reset()[0])
    assert_same(ours.reset()[0], theirs.reset()[0])
