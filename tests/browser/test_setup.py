import re

from playwright.sync_api import expect


def begin(page, act, step):
    page.locator("summary", has_text=step).click()
    act(re.compile("^(Begin|Do it again)$"))


def test_a_step_that_fails_two_that_pass_and_one_that_fires_air(sorting_box, page, act, look):
    page.goto(f"{sorting_box}/setup")
    begin(page, act, "Layout")
    expect(page.locator(".outcome")).to_contain_text("Disarm it before set-up")
    page.get_by_role("button", name="Disarm").click()
    expect(page.locator("#toast")).to_contain_text("Disarmed")
    begin(page, act, "Layout")
    page.get_by_label("Use it").select_option("no, start over")
    act("Next")
    typed = {"Belt width": "400", "Top belt speed": "fast", "Distance to each bank": "60"}
    for label, value in typed.items():
        page.get_by_label(label).fill(value)
    act("Check")
    expect(page.locator(".outcome")).to_contain_text("'fast' will not do")
    expect(page.get_by_label("Belt width")).to_have_value("400")
    look("setup-layout")
    page.get_by_label("Top belt speed").fill("2,5")
    act("Check")
    expect(page.locator("#prompt .critical")).to_contain_text("This layout cannot work")
    look("setup-failed")
    act("Again: Layout")
    act("Next")
    expect(page.locator("#prompt .ok")).to_contain_text("Passed")

    begin(page, act, "Focus")
    act("Let the simulated person do this")
    page.reload()
    expect(page.get_by_alt_text("What the camera sees")).to_be_visible()
    look("setup-focus")
    act("Next")
    expect(page.locator("#prompt .ok")).to_contain_text("Passed")

    begin(page, act, "Hoses")
    page.get_by_role("button", name="Fire the first").click()
    expect(page.locator("[name=clear]:invalid")).to_be_focused()
    page.get_by_label("This fires air").check()
    for nozzle, button in enumerate(("Fire the first", "Fire the next"), 1):
        act(button)
        expect(page.locator("#prompt")).to_contain_text(f"That was valve {nozzle} of")
        expect(page.locator(".sightings")).to_contain_text(f"Nozzle {nozzle} of bank 1 blew")
    look("setup")
    act("Leave this step")
    expect(page.get_by_role("button", name="Next: Scale")).to_be_visible()
