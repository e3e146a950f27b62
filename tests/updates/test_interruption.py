"""Power may fail at any moment. A forked child dies without any clean-up at its nth file operation."""

import os
import shutil
import sys
from itertools import count

import pytest

from beltsort.box.backup import finish_restore, stage_restore, write_backup
from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf, digest_of
from beltsort.graders.verdict import Grader
from beltsort.ledger.reading import last_items
from parcels import bundle_in_use, cases_update, plug_in

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]
_CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir"}


def dies_at(nth, work):
    """Whether the work got as far as an nth operation: an open for writing, a sync, a rename or a delete."""
    if (child := os.fork()) == 0:
        operations, fsync = count(), os.fsync

        def operate():
            if next(operations) == nth:
                os._exit(9)

        def on_event(event, details):
            if event in _CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
                operate()

        def torn_fsync(descriptor):
            if next(operations) == nth:
                if os.path.isfile(f"/proc/self/fd/{descriptor}"):  # noqa: PTH113
                    os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
                os._exit(9)
            fsync(descriptor)

        os.fsync, os.sync = torn_fsync, operate
        sys.addaudithook(on_event)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def test_an_update_cut_at_every_file_operation_leaves_a_whole_bundle(box, key, stick, tmp_path):
    (stick / "u.bsu").write_bytes(cases_update(box, key, 1))
    versions = []
    for nth in count():
        trial = Box(shutil.copytree(box.root, tmp_path / "trial"))
        if not dies_at(nth, lambda: plug_in(trial, stick)):  # noqa: B023
            break
        index = Shelf(trial).read()
        assert all(digest_of(Shelf(trial).path_of(each).read_bytes()) == each for each in index.digests)
        assert ("blue" in Grader(bundle_in_use(trial)).grades) == (index.current.version == 1)
        if (versions := [*versions, index.current.version])[-2:] == [0, 0] and nth % 8 == 0:
            assert "DONE" in plug_in(trial, stick)
            assert not list(trial.bundles.glob(".*"))
        shutil.rmtree(trial.root)
    print(f"{nth} operations")
    assert versions == sorted(versions)
    assert min(versions.count(0), versions.count(1)) >= 10


def test_a_restore_cut_at_every_file_operation_leaves_one_site_or_the_other(box, tmp_path):
    box.name_file.write_text("the old box")
    write_backup(box, backup := tmp_path / "backup.zip")
    (spare := Box(tmp_path / "spare").prepare()).own_site.write_text("# a spare")
    stage_restore(spare, backup)
    for nth in count():
        trial = Box(shutil.copytree(spare.root, tmp_path / f"trial-{nth}"))
        was_cut = dies_at(nth, lambda: finish_restore(trial))  # noqa: B023
        finish_restore(trial)
        assert (trial.name, trial.site.read_text()) == ("the old box", box.site.read_text())
        assert last_items(trial.ledger, 5) == last_items(box.ledger, 5)
        assert (trial.root / "replaced-1/site.toml").read_text() == "# a spare"
        if not was_cut:
            break
    assert nth > 10
