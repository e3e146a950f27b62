"""One box sorts through all of these, as through a working day."""

import json
import re

import pytest
from playwright.sync_api import expect

AIR_ON_THE_BELT = """() => {
  const canvas = document.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).includes(0xff4d4dff);
}"""


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page).to_have_title(re.compile(name))


def put_on_belt(page, scene):
    with page.expect_response("**/simulator"):
        page.get_by_label("On the belt").select_option(scene)


def test_live_health_and_bundles(sorting_box, page, look):
    page.goto(sorting_box)
    put_on_belt(page, "mixed")
    expect(page.locator(".state")).to_have_text("Armed")
    expect(page.get_by_label("Grades in view")).to_contain_text("cardboard")
    page.wait_for_function(AIR_ON_THE_BELT, polling=200)
    expect(page.get_by_role("row", name="Fired")).to_be_visible()
    look("live")
    visit(page, "Health")
    expect(page.locator(".checks")).to_contain_text("frames a second")
    look("health")
    visit(page, "Bundles")
    expect(page.get_by_role("row", name="cardboard")).to_contain_text(re.compile(r"\d+ of \d+"))
    look("bundles")


def test_a_lot_from_its_start_to_its_printed_report(sorting_box, page, look, screen):
    name = {"desktop": "<b>bale</b>", "phone": "Bale 41"}[screen]
    page.goto(f"{sorting_box}/reports/tables/limits")
    put_on_belt(page, "mixed")
    for column, value in {"outlet": "cardboard", "limit": "unwanted in all", "max_percent": "2.5"}.items():
        page.get_by_label(f"{column}, row 1").fill(value)
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("Saved")
    look("limits")

    visit(page, "Lots")
    outlet = page.locator("form", has=page.get_by_role("heading", name="cardboard"))
    outlet.get_by_label("Name").fill(name)
    press(outlet, "Start a lot")
    expect(outlet).to_contain_text(name)
    expect(outlet.locator("dd")).to_contain_text(re.compile("[1-9]"))
    look("lots")
    outlet.get_by_label("Scale weight").fill("900")
    press(outlet, "Close the lot")
    outlet.get_by_label("I have checked this weight").check()
    press(outlet, "Close the lot")
    report = page.locator(".report")
    expect(report.get_by_role("heading", level=1)).to_contain_text(name)
    expect(report).to_contain_text("900 kg")

    page.get_by_role("link", name="Correct").click()
    for label, value in {
        "Scale weight": "none",
        "Reason": "That was another bale",
        "Your name": "Kim",
    }.items():
        page.get_by_label(label).fill(value)
    look("correction")
    press(page, "Correct it")
    expect(report).to_contain_text("That was another bale")
    expect(report).to_contain_text("unwanted in all")
    look("report")
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert name in json.loads(download.value.path().read_text())["title"]
    with page.expect_popup() as printable:
        page.get_by_role("link", name="Print").click()
    expect(printable.value.get_by_role("heading", level=1)).to_contain_text(name)
    printable.value.close()

    visit(page, "Reports")
    press(page, "Show day")
    expect(report).to_contain_text("cans")
    look("report-day")


def gather_doubtful_items(page):
    """The box has not been taught plastic."""
    put_on_belt(page, "pile of plastic")
    for _ in range(120):
        if page.locator(".group").count():
            break
        page.wait_for_timeout(1000)
        page.reload()
    put_on_belt(page, "stopped")


def label_a_group(page, act):
    gather_doubtful_items(page)
    group = page.locator(".group").first
    group.get_by_label("The ticked items are").fill("plastic")
    act("Label", group)
    expect(page.get_by_text("not yet taught")).to_be_visible()


def test_review_and_audit(sorting_box, page, act, look):
    page.goto(f"{sorting_box}/review")
    label_a_group(page, act)
    look("review")
    page.get_by_role("link", name="Audit").click()
    for answer in ("Cannot tell", "cardboard"):
        item = page.locator(".audit .eyebrow").text_content()
        look("audit")
        act(answer)
        expect(page.get_by_text(item, exact=True)).to_have_count(0)
    expect(page.locator(".outcome")).to_contain_text("cardboard, plastic")


@pytest.mark.parametrize("screen", ["desktop"])
def test_labels_go_live(sorting_box, page, act):
    page.goto(f"{sorting_box}/review")
    label_a_group(page, act)
    act("Score these labels")
    expect(page.get_by_role("row", name="plastic").first).to_be_visible()
    act("Go live")
    expect(page.locator(".outcome")).to_contain_text("The sorter uses it now")
    visit(page, "Teach")
    expect(page.get_by_role("row", name="plastic")).to_be_visible()
    act("Undo the last teaching")
    expect(page.get_by_role("row", name="plastic")).to_have_count(0)


def drag(page, start, end):
    if page.evaluate("navigator.maxTouchPoints"):
        finger = page.context.new_cdp_session(page)
        for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
            touches = [{"x": x, "y": y} for x, y in points]
            finger.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    else:
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end)
        page.mouse.up()


def test_teaching_a_pile_and_undoing_it(sorting_box, page, act, look):
    page.goto(f"{sorting_box}/teach")
    put_on_belt(page, "pile of plastic")
    page.get_by_label("Grade").fill("unknown")
    press(page, "Start")
    expect(page.locator("#toast")).to_contain_text("choose another name")
    page.get_by_label("Grade").fill("Film")
    look("teach-start")
    press(page, "Start")
    expect(page.locator("#pile-count")).to_have_text(re.compile(r"[5-9]|\d\d"))
    look("teach-pile")
    act("The pile is through")
    expect(page.get_by_role("heading", name="pictures of film")).to_be_visible()
    put_on_belt(page, "stopped")
    count = page.locator(".tile").count()
    page.locator(".tile input").first.check()
    look("teach")
    act("Remove the ticked")
    expect(page.locator(".tile")).to_have_count(count - 1)
    act("Score it")
    expect(page.get_by_role("row", name="film").first).to_contain_text(f"of {count - 1}")
    look("teach-score")
    act("Go live")
    expect(page.locator(".outcome")).to_contain_text("The sorter uses it now, and is armed")
    expect(page.get_by_role("row", name="film")).to_have_text(re.compile(rf"film\s*{count - 1}"))
    act("Undo the last teaching")
    expect(page.get_by_role("row", name="film")).to_have_count(0)


def test_enrolment_by_dragging_a_region(sorting_box, page, act, look, screen):
    page.goto(f"{sorting_box}/review")
    gather_doubtful_items(page)
    page.get_by_role("link", name="Enrol a region").last.click()
    picture = page.get_by_alt_text("The item")
    page.wait_for_function("() => document.querySelector('[data-region]')?.style.maxWidth")
    shown, width_px = picture.bounding_box(), picture.evaluate("(each) => each.naturalWidth")
    start, end = ((shown["x"] + at * shown["width"], shown["y"] + at * shown["height"]) for at in (0.6, 0.4))
    drag(page, start, end)
    expect(page.get_by_label("Left", exact=True)).to_have_value(str(round(0.4 * width_px)))
    expect(page.get_by_label("Width")).to_have_value(str(round(0.6 * width_px) - round(0.4 * width_px)))
    page.get_by_label("Grade").fill(f"film/{screen}")
    look("enrol")
    act("Enrol")
    expect(page.locator(".outcome.ok")).to_contain_text(f"film/{screen}")
    visit(page, "Teach")
    act("Undo the last teaching")
    expect(page.locator(".outcome.ok")).to_contain_text("The sorter uses it now")


def test_disarm_says_whether_it_got_through(sorting_box, box, page, look):
    page.goto(sorting_box)
    expect(page.locator(".state")).to_have_text("Armed")
    page.context.set_offline(True)
    press(page, "Disarm")
    expect(page.locator("#toast")).to_contain_text("It may still be armed")
    expect(page.get_by_text("Its state is not known")).to_be_visible()
    expect(page.locator(".state")).to_be_hidden()
    look("offline")
    page.context.set_offline(False)
    press(page, "Disarm")
    expect(page.locator("#toast")).to_contain_text("Disarmed")
    expect(page.locator(".state")).to_have_text("Watching")
    look("disarmed")
    assert not box.armed.exists()
