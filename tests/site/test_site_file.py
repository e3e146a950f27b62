import pytest

from beltsort.errors import UserError
from sites import EXAMPLE, FIXED_ODOMETER, site_text, site_with

ONE_PIN = {"nozzle_count = 24": "nozzle_count = 2"}


def test_the_example_is_valid_and_shows_its_routes(beltsort, tmp_path):
    (tmp_path / "s.toml").write_bytes(
        b"\xef\xbb\xbf" + beltsort("example-config").out.replace("\n", "\r\n").encode()
    )
    routes = beltsort("check-config", "s.toml", "--json").records[0]["routes"]
    assert routes["paper/white"] == "white paper"
    assert routes["glass"] == routes["metal"] == "containers"
    assert routes["paper/magazine"] == routes["unknown"] == "mixed paper"


@pytest.mark.parametrize(
    ("changes", "line_start", "message"),
    [
        (
            {"width_mm =": "widht_mm ="},
            "widht_mm",
            "belt.widht_mm: is an unknown key. Did you mean width_mm?",
        ),
        ({"end_mm = 1500": "fps = 50"}, "fps = 50", "belt.fps: does not belong here. Move it under [camera]"),
        ({"fps = 60": 'fps = "60"'}, "fps", "camera.fps: '60' is not allowed. It must be a valid number"),
        ({"max_duty = 0.5": "max_duty = 50"}, "max_duty", "air.max_duty: 50 is not allowed"),
        ({"gain = 2.0": "gain = nan"}, "gain", "camera.gain: nan is not allowed"),
        ({"pin_a = 5\n": ""}, "[odometer]", "odometer.pin_a: is missing"),
        (
            {"pin_b = 6": "pin_b = 5"},
            "pin_b",
            "GPIO 5 is already used by odometer.pin_a. Use a free pin: 17,",
        ),
        ({"enable_pin = 25": "enable_pin = 10"}, "enable_pin", "GPIO 10 is already used by SPI"),
        (
            {**ONE_PIN, "first_register_output = 0": "pins = [\n17,\n\n4]"},
            "pins",
            "bank[1].pins: GPIO 4 is high at boot",
        ),
        ({**ONE_PIN, "first_register_output = 0": "pins = [14, 17]"}, "pins", "GPIO 14 is high at boot"),
        ({**ONE_PIN, "first_register_output = 0": "pins = [17]"}, "pins", "lists 1 pins for 2 nozzles"),
        (
            {"output = 24": "output = 20"},
            "first_register_output = 20",
            "bank[2].first_register_output: shares",
        ),
        ({"count = 9": "count = 8"}, "first_register_output = 48", "Set its count to 9"),
        (
            {"distance_mm = 1200": "distance_mm = 300"},
            "distance_mm = 300",
            "too close for 3.5 m/s. Move them to at least 612 mm",
        ),
        ({"nozzle_count = 24": "nozzle_count = 25"}, "nozzle_count = 25", "off the belt"),
        ({'["cardboard"]': '["Paper/White"]'}, 'eject = ["Paper', "ejects 'paper/white' too"),
        ({'unknown_to = "mixed': 'unknown_to = "fixed'}, "unknown_to", "no outlet is named 'fixed paper'"),
        ({"600, 480]": "600, 100]"}, "belt_box_px", "shows 100 mm of belt"),
        ({"mm_per_pulse = 8.0": "mm_per_pulse = 1"}, "mm_per_pulse", "at least 7 mm per pulse"),
        ({**FIXED_ODOMETER, "running_pin = 5\n": ""}, "[odometer]", "odometer.running_pin: is missing"),
        ({"format = 1": "format = 2"}, "format", "newer beltsort"),
    ],
)
def test_a_mistake_is_refused_with_line_key_and_remedy(changes, line_start, message):
    lines = site_text(changes).splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.startswith(line_start))
    with pytest.raises(UserError) as refusal:
        site_with(changes)
    assert any(f"line {line}, " in each and message in each for each in str(refusal.value).splitlines()), (
        refusal.value
    )


def test_letter_case_does_not_matter_in_values():
    assert site_with({'"pi"': '"Pi"', '"up"': '"UP"', '"paper/white"': '"Paper / White"'}) == site_with({})


@pytest.mark.parametrize("command", [["check-config"], ["run", "--config"]])
def test_a_route_for_a_grade_that_the_bundle_lacks(beltsort, tmp_path, command):
    (tmp_path / "s.toml").write_text(site_text({'["cardboard"]': '["wood"]'}))
    line = EXAMPLE.splitlines().index('eject = ["cardboard"]') + 1
    error = beltsort(*command, "s.toml", fails=True).err
    assert f"s.toml, line {line}, bank[2].eject: the bundle has no grade 'wood'" in error


def test_broken_toml_and_a_missing_file(beltsort, tmp_path):
    (tmp_path / "s.toml").write_text(site_text({"gain = 2.0": "gain = 2,0"}))
    assert "at line 14" in beltsort("check-config", "s.toml", fails=True).err
    assert "gone.toml: No such file" in beltsort("check-config", "gone.toml", fails=True).err
