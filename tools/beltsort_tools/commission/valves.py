"""The banks: how far away they are, whether each hose leads to its nozzle, and how late their air comes."""

from collections.abc import Generator
from typing import Any

import numpy as np

from beltsort.appliance.burst import SHEET_MM
from beltsort.arrays import Array
from beltsort.errors import UserError
from beltsort.site.schema import Bank
from beltsort_tools.commission.conversation import Field, Prompt, Result, Talk, measure, optional
from beltsort_tools.commission.geometry import placings_in
from beltsort_tools.commission.workbench import Workbench

_PUFF_MS = 60.0
_SHOTS = 3
_MOST_SCATTER_MS = 4.0
_CLEAR = "Shut the guard, and stand clear."


def distances(bench: Workbench) -> Talk:
    site = bench.site
    yield Prompt(
        "chart still",
        "Stop the belt. Lay the chart under the middle of the camera, with its marked edge downstream, "
        "and leave it.",
        button="Measure",
    )
    placing = placings_in(bench.still(), site)[-1]
    edge_mm = -float(placing.on_belt(SHEET_MM[0] / 2, 0)[1])
    if placing.to_belt[1, 1] < 0:
        raise UserError("The chart lies the wrong way round. Its marked edge must point downstream.")
    fields = tuple(
        Field(
            f"bank{index}",
            f"To the nozzles of {bank.name}, in mm",
            parse=measure(0.7 * (bank.distance_mm - edge_mm) - 50, 1.3 * (bank.distance_mm - edge_mm) + 50),
        )
        for index, bank in enumerate(site.banks)
    )
    answers = yield Prompt(
        "tape",
        "Measure along the belt from the middle of the chart's marked edge, to the millimetre.",
        fields,
    )
    found_mm = [round(edge_mm + answers[field.name], 1) for field in fields]
    bench.edit(
        lambda document: [
            bank.update({"distance_mm": mm}) for bank, mm in zip(document["bank"], found_mm, strict=True)
        ]
    )
    return Result(
        True,
        [
            f"{bank.name} is {mm:.0f} mm from the scan line."
            for bank, mm in zip(site.banks, found_mm, strict=True)
        ],
    )


def hoses(bench: Workbench) -> Talk:
    """Each puff answers a prompt of its own, so air never comes without a person asking for it."""
    site, wrong = bench.site, []
    on_ms = min(max(_PUFF_MS, site.air.min_pulse_ms), site.air.max_on_ms)
    text = (
        "Stop the belt. Each valve will puff in turn, after the warning, from the left looking downstream. "
        f"{_CLEAR}"
    )
    yield Prompt("stopped", text, button="Fire the first", fires_air=True)
    for count, (bank, nozzle) in enumerate(site.nozzles, 1):
        bench.ask("test-shot", bank=bank, nozzle=nozzle, on_ms=on_ms)
        fields = (
            Field(
                "nozzle", "The nozzle that blew, or none", str(nozzle), parse=optional(measure(1, 512, ""))
            ),
            Field("bank", "In the bank", bank, tuple(site.outlets[:-1])),
        )
        is_last = count == len(site.nozzles)
        text = f"That was valve {nozzle} of {bank}."
        seen = yield Prompt(
            "hose",
            text,
            fields[: 1 + (len(site.banks) > 1)],
            button="Finish" if is_last else "Fire the next",
            fires_air=not is_last,
        )
        if seen["nozzle"] is None:
            wrong.append(f"Valve {nozzle} of {bank} gave no air. Check its wire, driver and hose.")
        elif (other := seen.get("bank", bank), seen["nozzle"]) != (bank, nozzle):
            wrong.append(
                f"Valve {nozzle} of {bank} blows from nozzle {seen['nozzle']:.0f} of {other}. Move its hose."
            )
    return Result(not wrong, wrong or [f"All {len(site.nozzles)} valves blow from their own nozzle."])


def lag(bench: Workbench) -> Talk:
    site, lines = bench.site, []
    lags_ms: dict[str, Array] = {}
    for bank in site.banks:
        if site.belt.end_mm is None or bank.distance_mm <= site.belt.end_mm:
            errors_ms = []
            for shot in range(1, _SHOTS + 1):
                errors_ms.append((yield from _time_one_shot(bench, bank, shot)))
            if (scatter_ms := float(np.ptp(errors_ms, axis=0).max())) > 2 * _MOST_SCATTER_MS:
                return Result(
                    False,
                    [
                        f"The marks of {bank.name} differ by {scatter_ms:.0f} ms. "
                        "See that the chart cannot slide, "
                        "and check the air pressure."
                    ],
                )
            lags_ms[bank.name] = np.mean(errors_ms, axis=0) + np.array([bank.open_lag_ms, bank.close_lag_ms])
            if lags_ms[bank.name].min() < -_MOST_SCATTER_MS:
                return Result(
                    False,
                    [
                        f"The air of {bank.name} seems to come before its valve opens. "
                        "Measure the distances again."
                    ],
                )
    if not lags_ms:
        return Result(
            False,
            [
                "Every bank lies past the belt's end, where a mark cannot be read. "
                "Put the lags from the valves' data sheet into the site file."
            ],
        )
    usual_ms: Array = np.mean(list(lags_ms.values()), axis=0)
    found = [lags_ms.get(bank.name, usual_ms).clip(0).round(1).tolist() for bank in site.banks]
    for bank, (open_ms, close_ms) in zip(site.banks, found, strict=True):
        source = (
            ""
            if bank.name in lags_ms
            else " It lies past the belt's end, so those are the other banks' lags."
        )
        lines.append(f"{bank.name} opens in {open_ms:g} ms and closes in {close_ms:g} ms.{source}")
    bench.edit(
        lambda document: [
            bank.update({"open_lag_ms": ms[0], "close_lag_ms": ms[1]})
            for bank, ms in zip(document["bank"], found, strict=True)
        ]
    )
    return Result(True, lines)


def _time_one_shot(bench: Workbench, bank: Bank, shot: int) -> Generator[Prompt, dict[str, Any], list[float]]:
    """How much later than the site file says the air began and ended."""
    text = (
        f"Shot {shot} of {_SHOTS} from {bank.name}. Tape the chart to a thin board, "
        f"dust its scale with flour, and run the belt empty. {_CLEAR} "
        "Go on, and when the warning has ended, lay it in the middle of the belt at the feed, "
        "marked edge first."
    )
    yield Prompt("chart dusted", text, button="Fire at it", fires_air=True)
    frames = bench.ride(bank.name)
    placings, aimed = placings_in(frames, bench.site), frames.reply
    if placings[0].to_belt[1, 1] < 0:
        raise UserError("The chart rode the wrong way round. Its marked edge must go first.")
    expected = [
        np.mean(
            [
                each.on_sheet(aimed["across_mm"], aimed[end] - bank.distance_mm - each.position_mm)[1]
                for each in placings
            ]
        )
        for end in ("start_mm", "end_mm")
    ]
    fields = (
        Field("from", "The mark begins at", parse=measure(160, 297)),
        Field("to", "It ends at", parse=measure(160, 297)),
        Field("wide", "Its width across the sheet in mm", parse=measure(0, 60)),
    )
    mark = yield Prompt(
        "mark", "The air has blown a clean mark into the dust. Read it on the chart's scale.", fields
    )
    # A round jet clears half its width beyond both ends of its path.
    ends = min(mark["from"], mark["to"]) + mark["wide"] / 2, max(mark["from"], mark["to"]) - mark["wide"] / 2
    ms_per_mm = 1000 * placings[0].scale / frames.speed_mm_per_s
    return [float(seen - meant) * ms_per_mm for seen, meant in zip(ends, expected, strict=True)]
