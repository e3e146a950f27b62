from playwright.sync_api import expect


def press(page, name):
    """Waits until the page has been drawn anew, and its job has ended."""
    page.evaluate("document.getElementById('page').dataset.old = ''")
    page.get_by_role("button", name=name).click()
    expect(page.locator("#page:not([data-old]):not(:has([inert]))")).to_be_attached()


def test_the_first_steps_and_one_that_fires_air(new_box, page, look):
    page.goto(f"{new_box}/setup")
    look("setup-new")
    press(page, "Next: Layout")
    typed = {"Belt width": "400", "Top belt speed": "fast", "Distance to each bank": "700, 1100"}
    for label, value in typed.items():
        page.get_by_label(label).fill(value)
    press(page, "Check")
    expect(page.locator(".outcome")).to_contain_text("'fast' will not do")
    expect(page.get_by_label("Belt width")).to_have_value("400")
    look("setup-layout")
    page.get_by_label("Top belt speed").fill("1,5")
    press(page, "Check")
    expect(page.locator("#prompt")).to_contain_text("This layout can work")

    for step in ("Exposure", "Focus"):
        press(page, f"Next: {step}")
        while page.locator("#prompt .simulated").count():
            look(f"setup-{step.lower()}")
            press(page, "Let the simulated person")
            assert page.locator(".outcome").all_inner_texts() == []
        expect(page.locator("#prompt .note.ok")).to_contain_text("Passed")
    page.reload()
    expect(page.get_by_role("img", name="Passed")).to_have_count(3)
    look("setup-passed")

    page.get_by_label("On the belt").select_option("stopped")
    page.locator("summary", has_text="Hoses").click()
    press(page, "Begin")
    page.get_by_role("button", name="Fire the first").click()
    expect(page.locator("[name=clear]:invalid")).to_be_focused()
    expect(page.locator(".sightings")).not_to_contain_text("blew")
    page.get_by_label("This fires air").check()
    for nozzle, button in enumerate(("Fire the first", "Fire the next"), 1):
        press(page, button)
        expect(page.locator("#prompt")).to_contain_text(f"That was valve {nozzle} of bank 1")
        expect(page.locator(".sightings")).to_contain_text(f"Nozzle {nozzle} of bank 1 blew")
    look("setup")
    press(page, "Leave this step")
    expect(page.get_by_role("button", name="Next: Scale")).to_be_visible()
