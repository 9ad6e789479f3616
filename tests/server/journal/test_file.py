import os

import pytest

from tickwire_server.journal import file as journal_file
from tickwire_server.journal.file import JournalFile

RECORDS = [b"a checkpoint", b"first", b"", b"the last change"]


@pytest.fixture
def journal(tmp_path):
    journal = JournalFile(tmp_path / "a.journal")
    journal.start([b"a check", memoryview(b"point")])
    for record in RECORDS[1:]:
        journal.append(record)
    yield journal
    journal.close()


def test_it_reads_what_was_written_without_what_was_undone(journal):
    journal.append(b"a long request that was refused")
    journal.undo_append()
    assert JournalFile(journal.path).read() == RECORDS
    journal.append(b"next")
    assert JournalFile(journal.path).read() == [*RECORDS, b"next"]


def test_a_cut_at_any_byte_or_any_flipped_bit_is_refused(journal):
    whole = journal.path.read_bytes()
    cuts = [whole[:size] for size in range(len(whole))]
    number = int.from_bytes(whole)
    flips = [(number ^ 1 << bit).to_bytes(len(whole)) for bit in range(8 * len(whole))]
    for damaged in cuts + flips:
        journal.path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"cut short|altered|upgrade"):
            journal.read()


class Killed(BaseException):
    pass


def test_a_kill_at_any_system_call_leaves_the_state_before_or_after(tmp_path, monkeypatch):
    """A write that is killed has written half of its bytes, unless it is the small header."""
    script = [("append", b"one"), ("start", [b"new"]), ("append", b"two"), ("start", [b"newer"])]
    states = [[b"old"], [b"old", b"one"], [b"new"], [b"new", b"two"], [b"newer"]]

    def counting(real):
        def call(*arguments, **named):
            nonlocal calls_left
            if (calls_left := calls_left - 1) >= 0:
                return real(*arguments, **named)
            if real.__name__ == "pwrite" and (offset := arguments[2]):
                real(arguments[0], arguments[1][: len(arguments[1]) // 2], offset)
            raise Killed

        return call

    for fatal_call in range(100):
        (folder := tmp_path / str(fatal_call)).mkdir()
        journal, calls_left, finished = JournalFile(folder / "a.journal"), fatal_call, 0
        journal.start([b"old"])
        with monkeypatch.context() as patch:
            for name in ("open", "pwrite", "unlink", "rename"):
                patch.setattr(os, name, counting(getattr(os, name)))
            try:
                for method, argument in script:
                    getattr(journal, method)(argument)
                    finished += 1
            except Killed:
                pass
        assert JournalFile(journal.path).read() in states[finished : finished + 2]
        if finished == len(script):
            break
    assert 12 < fatal_call < 99


def test_after_a_restart_of_the_machine_only_a_synced_journal_is_trusted(journal, monkeypatch):
    unsynced = journal.path.with_name("b.journal")
    unsynced.write_bytes(journal.path.read_bytes())
    journal.sync_and_close()
    monkeypatch.setattr(journal_file, "_boot_id", lambda: b"another boot, 16")
    assert journal.read() == RECORDS
    with pytest.raises(ValueError, match="its machine went down"):
        JournalFile(unsynced).read()
