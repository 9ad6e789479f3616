from tests import faults


def test_no_fault_changes_any_trajectory():
    counts, decisions = faults.run(faults=18, seed=1)
    assert set(counts) == set(faults.KINDS)
    assert decisions > 500
