"""SIGKILL at random moments, for a box that sorts while updates and rollbacks follow one another.

The victim is forked, so that it spends its short life working and not importing. Its belt and clock are
simulated, and run as fast as they can. After each frame it says the time and what it decided.
"""

import json
import os
import random
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from beltsort.box.folder import Box
from beltsort.box.shelf import Shelf, digest_of
from beltsort.graders.verdict import Grader
from beltsort_tools.updates.updater import Updater
from parcels import bundle_in_use, cases_update, enrol_key, plug_in
from simulated_box import S, SimulatedBox

KILLS = 200
pytestmark = [pytest.mark.long, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]


def live_until_killed(box, key, stick, pipe):
    def keep_updating():
        while True:
            version = Shelf(box).read().highest_version + 1
            if Shelf(box).read().earlier and version % 2 == 0:
                Updater(box, lambda *_: None).roll_back(version)
            else:
                (stick / "u.bsu").write_bytes(cases_update(box, key, version, grade=f"blue {version}"))
                plug_in(box, stick)

    rig = SimulatedBox(box.root)
    # A kill stands for a power cut here, which a bundle on trial is not blamed for.
    box.on_trial.unlink(missing_ok=True)
    threading.Thread(target=keep_updating, daemon=True).start()
    while True:
        rig.decisions.clear()
        rig.run(0.01)
        os.write(pipe, json.dumps([rig.time_ns, [each.item_id for each in rig.decisions]]).encode() + b"\n")


def test_random_kills_leave_a_whole_bundle_and_a_ledger_that_lacks_under_two_seconds(folder, tmp_path):
    box, dice = Box(folder), random.Random(1)
    key = enrol_key(box, tmp_path / "key")
    (stick := tmp_path / "stick").mkdir()
    SimulatedBox(folder).until_it_fires().stop()
    worst_s, seen, loaded = 0.0, Counter(), set()
    for _ in range(KILLS):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                live_until_killed(box, key, stick, writing)
            finally:
                os._exit(1)
        os.close(writing)
        with os.fdopen(reading) as said:
            lines = [said.readline() for _ in range(dice.randrange(dice.choice([15, 15, 150])))]
            time.sleep(dice.uniform(0, 0.05))
            os.kill(child, signal.SIGKILL)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
            frames = [json.loads(line) for line in (*lines, *said)]

        index = Shelf(box).read()
        assert all(digest_of(Shelf(box).path_of(each).read_bytes()) == each for each in index.digests)
        if index.current.fitted not in loaded:
            loaded.add(index.current.fitted)
            assert "red" in Grader(bundle_in_use(box)).grades
        with closing(sqlite3.connect(box.ledger)) as ledger:
            assert ledger.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            ids = {each for (each,) in ledger.execute("SELECT id FROM items")}
            assert ledger.execute("SELECT sum(items) FROM totals").fetchone() == (len(ids),)
        lost_s = [(frames[-1][0] - time_ns) / S for time_ns, items in frames if set(items) - ids]
        worst_s = max([worst_s, *lost_s])
        seen.update(items=sum(len(items) for _, items in frames), drafts=any(box.bundles.glob(".*")))
    print(
        f"{KILLS} kills, {index.highest_version} changes of bundle, {dict(seen)}, "
        f"at most {worst_s:.2f} s lost"
    )
    assert 0 < worst_s <= 2
    assert index.highest_version >= 10
    assert not list(folder.glob("*damaged*"))
