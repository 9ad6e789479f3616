import pytest

from tests import faults


@pytest.mark.system
@pytest.mark.slow
def test_no_fault_changes_any_trajectory():
    counts, decisions = faults.run(faults=sum(faults.KINDS.values()), seed=1)
    assert counts == faults.KINDS
    assert decisions > 500
