import errno
import io
import os
import shutil
import struct
import zipfile
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import cards
from beltsort.box.outcome import stick_led
from beltsort.box.shelf import Shelf
from beltsort.errors import UserError
from beltsort.graders.bundle import CASES, load_bundle
from beltsort.graders.network import Network
from beltsort.led import Led
from beltsort_tools.teaching.site import propose_dataset
from beltsort_tools.training.lessons import read_lessons
from beltsort_tools.training.train import Recipe, train_bundle
from beltsort_tools.updates.keys import Keyring
from beltsort_tools.updates.parcel import BUNDLE, Order, seal, sign
from beltsort_tools.updates.updater import Updater
from parcels import bundle_in_use, cases_update, plug_in
from simulated_box import SimulatedBox


def version_of(box):
    return Shelf(box).read().current.version


def bundle_update(folder, key, version, grades):
    lessons = read_lessons(cards.write_cards(folder, grades, 3, seed=5))
    bundle = train_bundle(lessons, recipe=Recipe(looks_px=[96], views=1)).bundle
    return seal(Order(kind="bundle", version=version), {BUNDLE: bundle.to_bytes()}, key)


def test_an_edited_case_base_on_a_stick_reroutes_items_without_a_stop(rig, key, stick, meanwhile):
    (stick / "UPDATE.BSU").write_bytes(cases_update(rig.box, key, 1, note="bottle caps"))
    (stick / "._UPDATE.BSU").write_bytes(b"\0\5\26\7")
    rig.grades, began_ns = ["blue", "red", "green"], rig.time_ns
    rig.run(2)
    assert not rig.rises(cards.VALVES["others"])
    receipt = meanwhile(plug_in, rig.box, stick)
    assert "New grade: blue, which goes to others." in receipt
    assert "bottle caps" in receipt
    assert "REFUSED" not in receipt
    assert "The sorter uses it now, and is armed." in (stick / f"RECEIPT-{rig.box.file_name}.TXT").read_text()
    assert stick_led(rig.box) is Led.DONE
    rig.run(3)
    assert rig.rises(cards.VALVES["others"])
    assert not rig.rises([cards.WARNING], began_ns)
    rows = rig.items()[-len(rig.decisions) :]
    assert {(row["outlet"], row["bundle"][:2]) for row in rows if row["grade"] == "blue"} == {
        ("others", "v1")
    }
    assert (versions := [row["bundle"][:2] for row in rows]) == sorted(versions)
    assert {row["result"] for row in rows[4:-3]} == {"fired", "kept"}
    assert rig.health().record()["version"] == 1


def test_the_commands_from_keygen_to_rollback(beltsort, box, tmp_path, stick):
    beltsort("keygen", "laptop/key")
    assert "exists" in beltsort("keygen", "laptop/key", fails=True).err
    assert "never goes on a stick or a box" in beltsort("keys", "--add", "laptop/key", fails=True).err
    beltsort("keys", "--add", "laptop/key.pub")
    rows = bundle_in_use(box).cases.to_csv().replace(",", ";") + "Blue;50;2500;130;16900;210;44100\n"
    (tmp_path / "Edited.CSV").write_text("Cases for line 2\n\n" + rows, "utf-8-sig", newline="\r\n")
    assert (
        "version 1"
        in beltsort(
            "pack", "Edited.CSV", "--key", "laptop/key", "--out", stick, "--box", box.name.upper()
        ).out
    )
    assert "New grade: blue" in beltsort("update", stick / "1-cases.bsu").out
    assert "blue" in beltsort("check-config", box.site).out
    assert "Grades that are gone: blue" in beltsort("rollback").out
    assert "taken already" in beltsort("stick", stick).out
    assert version_of(box) == 0
    assert "no earlier bundle" in beltsort("rollback", fails=True).err
    assert box.armed.exists()


def zipped(files):
    with zipfile.ZipFile(body := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return body.getvalue()


def test_bad_updates_are_refused_with_the_reason_while_sorting_goes_on(rig, key, stick, meanwhile, tmp_path):
    box = rig.box
    (stick / "first.bsu").write_bytes(cases_update(box, key, 5))
    meanwhile(plug_in, box, stick)
    (stick / "first.bsu").unlink()
    good, order = cases_update(box, key, 6), Order(kind="cases", version=6).model_dump_json()
    escaping = zipped({"manifest.json": "{}", "../../outside": "x"})
    refusals = [
        ("is not signed", bundle_in_use(box).to_bytes()),
        ("does not trust", cases_update(box, Ed25519PrivateKey.generate(), 6)),
        ("was altered", good[:-300] + bytes([good[-300] ^ 1]) + good[-299:]),
        ("was altered", good + b"more"),
        ("is cut off", good[: len(good) // 2]),
        ("is cut off", b""),
        ("is older than 5", cases_update(box, key, 4)),
        ("is oversized", good[:18] + struct.pack(">Q", 10**9) + good[26:]),
        ("unpacks to over", sign(zipped({"order.json": order, CASES: bytes(100_000_001)}), key)),
        (f"is for line-9, and this box is {box.name}", cases_update(box, key, 6, boxes=["line-9"])),
        ("leads outside", sign(zipped({"order.json": order, "../outside": "x"}), key)),
        ("leads outside", sign(zipped({"order.json": order, f"{tmp_path}/outside": "x"}), key)),
        ("leads outside", seal(Order(kind="bundle", version=6), {BUNDLE: escaping}, key)),
        ("red gets clearly worse", cases_update(box, key, 6, "red", "green")),
        ("mode_r", seal(Order(kind="cases", version=6), {CASES: b"grade\nred\n"}, key)),
    ]
    index, began_ns = Shelf(box).read(), rig.time_ns
    for reason, data in refusals:
        (stick / "update.bsu").write_bytes(data)
        receipt = meanwhile(plug_in, box, stick)
        assert receipt.startswith("REFUSED  update.bsu")
        assert reason in receipt
        assert stick_led(box) is Led.REFUSED
        assert any(reason in line and line.startswith("WARNING") for line in rig.health().lines())
    assert Shelf(box).read() == index
    assert not list(tmp_path.rglob("outside"))
    assert not rig.until_it_fires().rises([cards.WARNING], began_ns)


def test_a_new_bundle_keeps_the_teaching_and_so_does_its_rollback(box, key, stick, tmp_path):
    calibration = box.calibration.read_bytes()
    (stick / "u.bsu").write_bytes(bundle_update(tmp_path / "new", key, 1, ["blue"]))
    assert "red: 8 of 8 unseen pictures" in plug_in(box, stick)
    assert (bundle_in_use(box).manifest.looks_px, bundle_in_use(box).grades) == (
        [96],
        ["blue", "green", "red"],
    )
    more = cards.write_cards(tmp_path / "more", ["blue"], 5, seed=6)
    (more / "blue").rename(more / "navy")
    propose_dataset(box, more, [], None, lambda *_: None).confirm()
    (stick / "v.bsu").write_bytes(seal(Order(kind="rollback", version=2), {}, key))
    assert "DONE     v.bsu: version 2, a rollback" in plug_in(box, stick)
    assert (bundle_in_use(box).manifest.looks_px, bundle_in_use(box).grades) == (
        [64],
        ["green", "navy", "red"],
    )
    assert "DONE" not in plug_in(box, stick)
    assert box.calibration.read_bytes() == calibration
    assert SimulatedBox(box.root).until_it_fires().health().state == "armed"


def test_an_update_without_a_routed_grade_is_refused(box, key, stick, tmp_path):
    box.armed.unlink()
    propose_dataset(box, None, ["red", "green"], None, lambda *_: None).confirm()
    (stick / "u.bsu").write_bytes(bundle_update(tmp_path / "new", key, 1, ["blue", "green"]))
    assert "the bundle has no grade 'red'" in plug_in(box, stick)


def test_teaching_that_would_disarm_is_refused_and_leaves_the_pictures(box):
    before = sorted(box.pictures.iterdir())
    with pytest.raises(UserError, match="could not stay armed"):
        propose_dataset(box, None, ["red"], None, lambda *_: None).confirm()
    assert sorted(box.pictures.iterdir()) == before


def test_several_updates_apply_in_order_and_other_boxes_are_no_mistake(box, key, stick):
    (stick / "updates").mkdir()
    (stick / "updates/a.bsu").write_bytes(cases_update(box, key, 10, grade="second"))
    (stick / "b.bsu").write_bytes(cases_update(box, key, 9, grade="first"))
    (stick / "c.bsu").write_bytes(cases_update(box, key, 11, boxes=["elsewhere"]))
    assert [line[:8].strip() for line in plug_in(box, stick).splitlines() if line[0] != " "] == [
        "DONE",
        "DONE",
        "SKIPPED",
    ]
    assert (version_of(box), bundle_in_use(box).grades[-1], stick_led(box)) == (10, "second", Led.DONE)
    Updater(box, lambda *_: None).roll_back()
    plug_in(box, stick)
    assert (version_of(box), stick_led(box)) == (9, Led.DONE)
    assert "version 10, a case base" in (stick / f"RECEIPT-{box.file_name}.TXT").read_text()


def test_it_goes_back_by_itself_when_the_new_bundle_crashes(rig, key, stick, meanwhile, monkeypatch):
    (stick / "u.bsu").write_bytes(cases_update(rig.box, key, 1))
    meanwhile(plug_in, rig.box, stick)
    new, look_at = rig.appliance.graders.loaded.grader._network, Network.look_at
    monkeypatch.setattr(
        Network, "look_at", lambda self, *rest: 1 / 0 if self is new else look_at(self, *rest)
    )
    rig.run_until(lambda: rig.appliance.graders.loaded.edition.version == 0)
    assert any("went back from v1" in line for line in rig.until_it_fires().health().lines())
    assert "taken already" in meanwhile(plug_in, rig.box, stick)


@pytest.mark.parametrize("failure", ["damaged file", "crashes at start"])
def test_it_goes_back_at_start_from_a_bundle_on_trial(box, key, stick, failure):
    (stick / "u.bsu").write_bytes(cases_update(box, key, 1))
    plug_in(box, stick)
    if failure == "damaged file":
        Shelf(box).path_of(Shelf(box).read().current.fitted).write_bytes(b"PK")
    else:
        assert [SimulatedBox(box.root).run(0.1).health().status.version for _ in range(2)] == [1, 1]
    assert SimulatedBox(box.root).until_it_fires().health().status.version == version_of(box) == 0


def test_only_a_signed_request_gets_data_until_it_is_revoked(rig, key, stick):
    box, rig.grades = rig.box, ["blue"]
    rig.run(6).stop()
    (stick / "r.bsu").write_bytes(seal(Order(kind="request", version=3), {}, Ed25519PrivateKey.generate()))
    plug_in(box, stick)
    assert {each.name for each in stick.iterdir()} == {"r.bsu", "RECEIPT.TXT"}
    assert f"Box {box.name}" not in (stick / "RECEIPT.TXT").read_text()
    (stick / "r.bsu").write_bytes(seal(Order(kind="request", version=3), {}, key))
    plug_in(box, stick)
    taken = stick / f"from-{box.file_name}"
    assert ",red,reds,fired," in (taken / "report.csv").read_text()
    assert zipfile.ZipFile(taken / "unknown-items.zip").namelist()
    assert "ledger.sqlite" in zipfile.ZipFile(taken / "backup.zip").namelist()
    with zipfile.ZipFile(taken / "support.zip") as support:
        assert {"health.txt", "site.toml", "events.jsonl"} <= set(support.namelist())
        assert not any(b"KEY-----" in support.read(name) for name in support.namelist())
    shutil.rmtree(taken)
    (stick / "z.bsu").write_bytes(seal(Order(kind="revoke", version=4, revokes=[3]), {}, key))
    assert "request 3 was revoked" in plug_in(box, stick)
    assert (taken.exists(), Keyring(box).revoked) == (False, [3])


def test_a_stick_that_carries_the_signing_key_is_refused(box, key, stick, tmp_path):
    (stick / "u.bsu").write_bytes(cases_update(box, key, 1))
    shutil.copy(tmp_path / "signing.key", stick / "notes.txt")
    assert "its signing key is on this stick, as notes.txt" in plug_in(box, stick)
    assert version_of(box) == 0


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
def test_a_stick_that_takes_no_receipt_still_updates(box, key, stick, monkeypatch, code):
    (stick / "u.bsu").write_bytes(cases_update(box, key, 1))
    fsync = os.fsync

    def fail_on_the_stick(descriptor):
        if os.path.realpath(f"/proc/self/fd/{descriptor}").startswith(str(stick)):
            raise OSError(code, os.strerror(code))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_on_the_stick)
    assert os.strerror(code) in plug_in(box, stick)
    assert (version_of(box), [each.name for each in stick.iterdir()]) == (1, ["u.bsu"])
    assert "New grade: blue" in box.receipts.read_text()


def test_deleting_fitted_rows_refits_and_keeps_the_taught_grades(box, key, stick):
    cases = load_bundle(box.root / "cards.bundle").cases
    edited = replace(cases, cases=cases.cases[::2])
    (stick / "u.bsu").write_bytes(
        seal(Order(kind="cases", version=1), {CASES: edited.to_csv().encode()}, key)
    )
    assert "green: 8 of 8 unseen pictures" in plug_in(box, stick)
    assert len(bundle_in_use(box).cases.cases) > len(edited.cases)
