"""The first and the last step: whether the layout can work, and which grades go where."""

import math
import re
from typing import Any

import tomlkit

from beltsort.errors import UserError
from beltsort.files.text import write_atomically
from beltsort.grades import normalise_grade
from beltsort.site.load import EXAMPLE_SITE, parse_site
from beltsort.site.schema import Site
from beltsort_tools.commission.conversation import Field, Prompt, Result, Talk, measure, optional
from beltsort_tools.commission.workbench import Workbench

_RAILS_MM = 80
_PICTURES_PX = ((640, 480), (1024, 768), (1456, 1088))
_ALL_BUT = re.compile(r"(all|everything) (but|except)\b", re.IGNORECASE)


def longest_exposure_us(site: Site) -> int:
    """The belt may travel one scanned pixel."""
    return int(
        min(1000 * site.belt.scan_mm_per_px / site.belt.max_speed_m_per_s, 0.9e6 / site.camera.fps, 20_000)
    )


def _distances(text: str) -> list[float]:
    if not 1 <= len(parts := re.split(r"\s*;\s*|,\s+|,(?=\d{3})(?<=\d{3},)|\s+(?=\d)", text)) <= 8:
        raise ValueError("give one to eight distances, such as 700, 1100")
    return sorted(map(measure(50, 20_000), parts))


def layout(bench: Workbench) -> Talk:
    if bench.box.site.exists():
        question = Field("keep", "Use it", "yes", ("yes", "no, start over"))
        if (yield Prompt("site exists", f"This box already has a site file, {bench.box.site}.", (question,)))[
            "keep"
        ] == "yes":
            return Result(True, _needs(bench.site))
    answers = yield Prompt(
        "layout",
        "Plan before you drill. Distances run along the belt, from below the middle of the camera.",
        (
            Field("width", "Belt width in mm", parse=measure(100, 2000)),
            Field("speed", "Top belt speed in m/s", parse=measure(0.05, 4.5, "m/s")),
            Field("banks", "Distance to each bank of nozzles in mm, such as 700, 1100", parse=_distances),
            Field(
                "end",
                "Distance to the belt's end in mm, if a bank lies past it",
                parse=optional(measure(50, 20_000)),
            ),
            Field("pitch", "Distance between nozzles in mm", "25", parse=measure(5, 200)),
            Field("camera", "Camera", "pi", ("pi", "usb")),
            Field("odometer", "Belt travel comes from", "encoder", ("encoder", "picture", "fixed")),
            Field(
                "pulse", "With an encoder: mm of belt for one pulse, roughly", "8", parse=measure(0.05, 20)
            ),
        ),
        button="Check",
    )
    text = tomlkit.dumps(_site_for(answers))
    try:
        site = parse_site(text, bench.box.site).site
    except UserError as error:
        causes = [line.partition(", line ")[2].partition(", ")[2] for line in str(error).splitlines()]
        return Result(False, ["This layout cannot work.", *causes])
    if bench.box.site.exists():
        write_atomically(bench.box.site.with_suffix(".before-setup"), bench.box.site.read_bytes())
    bench.save(text)
    return Result(
        True,
        [
            "This layout can work.",
            *_needs(site),
            f"Wrote {bench.box.site}, with the pins of the wiring diagram.",
        ],
    )


def _needs(site: Site) -> list[str]:
    longest_mm = min(map(site.decide_after_mm, site.banks))
    return [
        "Mount the camera so that it sees the belt and its rails: at least "
        f"{site.belt.width_mm + _RAILS_MM:.0f} mm across.",
        f"The lamp must be bright enough for an exposure of {longest_exposure_us(site)} microseconds.",
        f"Items up to {longest_mm:.0f} mm long are seen whole before they are decided.",
        f"It has {len(site.nozzles)} valves in {len(site.banks)} bank{'s' * (len(site.banks) > 1)}.",
    ]


def _site_for(answers: dict[str, Any]) -> Any:
    site: Any = tomlkit.parse(
        re.sub(r"(?m)^#.*\n", "", EXAMPLE_SITE.read_text("utf-8").partition("[[bank]]")[0])
    )
    width_mm, speed, pitch_mm = answers["width"], answers["speed"], answers["pitch"]
    # Belts run a little faster empty than their plate says.
    site["belt"] = {"width_mm": width_mm, "max_speed_m_per_s": round(1.1 * speed, 3)} | (
        {"end_mm": answers["end"]} if answers["end"] else {}
    )
    width_px, height_px = next(
        (each for each in _PICTURES_PX if each[0] >= 1.1 * (width_mm + _RAILS_MM)), _PICTURES_PX[-1]
    )
    site["camera"] = {
        "kind": answers["camera"],
        "width_px": width_px,
        "height_px": height_px,
        "fps": 60 if speed > 1.5 else 30,
        "direction": "up",
    }
    site["odometer"] = {"kind": answers["odometer"]} | {
        "encoder": {"pin_a": 5, "pin_b": 6, "mm_per_pulse": answers["pulse"]},
        "fixed": {"speed_m_per_s": speed, "running_pin": 5},
    }.get(answers["odometer"], {})
    site["sorting"] = {"rest_outlet": "rest"}
    count = max(int(width_mm // pitch_mm), 1)
    site["shift_registers"]["count"] = math.ceil(count * len(answers["banks"]) / 8)
    nozzles = {
        "first_nozzle_mm": (width_mm - (count - 1) * pitch_mm) / 2,
        "nozzle_pitch_mm": pitch_mm,
        "nozzle_count": count,
    }
    site["bank"] = [
        {
            "name": f"bank {index + 1}",
            "distance_mm": distance_mm,
            **nozzles,
            "first_register_output": index * count,
            "open_lag_ms": 6,
            "close_lag_ms": 4,
            "eject": [],
        }
        for index, distance_mm in enumerate(answers["banks"])
    ]
    return site


def _route(text: str) -> dict[str, list[str]]:
    rest = text[match.end() :] if (match := _ALL_BUT.match(text)) else text
    grades = [normalise_grade(name) for name in re.split(r"[,;]", rest) if name.strip()]
    return {"eject_all_but" if match else "eject": grades}


def _outlet_name(text: str) -> str:
    if not 1 <= len(text) <= 60:
        raise ValueError("give a name of 1 to 60 letters")
    return text.lower()


def routes(bench: Workbench) -> Talk:
    site, fields = bench.site, []
    for index, bank in enumerate(site.banks):
        now = (
            ", ".join(bank.eject or [])
            if bank.eject_all_but is None
            else "all but " + ", ".join(bank.eject_all_but)
        )
        fields += [
            Field(
                f"name{index}",
                f"Name of the outlet at {bank.distance_mm:.0f} mm",
                bank.name,
                parse=_outlet_name,
            ),
            Field(f"grades{index}", "Grades that go there", now, parse=_route),
        ]
    fields.append(
        Field("rest", "Name of the outlet at the belt's end", site.sorting.rest_outlet, parse=_outlet_name)
    )
    text = (
        "Name your outlets and their grades, as in `paper/white, cardboard` or `all but paper`. "
        "You teach the grades next."
    )
    answers = yield Prompt("routes", text, tuple(fields))
    names = (*(answers[f"name{index}"] for index in range(len(site.banks))), answers["rest"])
    text = "Unknown and touching items are kept out of the outlet that must be purest."
    purest = (yield Prompt("purest", text, (Field("purest", "The purest outlet", names[0], names),)))[
        "purest"
    ]
    catch_alls = [
        name for index, name in enumerate(names[:-1]) if "eject_all_but" in answers[f"grades{index}"]
    ]
    doubtful_to = names[-1] if purest != names[-1] else (catch_alls or names[:-1])[-1]

    def change(document: Any) -> None:
        for index, bank in enumerate(document["bank"]):
            for key in ("eject", "eject_all_but"):
                bank.pop(key, None)
            bank.update({"name": names[index], **answers[f"grades{index}"]})
        document.setdefault("sorting", {}).update(
            {"rest_outlet": names[-1], "unknown_to": doubtful_to, "tangled_to": doubtful_to}
        )

    bench.edit(change)
    grades = ", ".join(bench.site.routed_grades) or "each of your grades"
    return Result(
        True,
        [
            f"Unknown and touching items go to {doubtful_to}.",
            f"Teach {grades}, and whatever else is common on the belt.",
        ],
    )
