"""Why an item went where it went, in words."""

from beltsort.ledger.reading import Record
from beltsort.ledger.rows import RESULTS

_ROUTES = {
    "eject": "that bank's eject names its grade",
    "eject_all_but": "that bank's eject_all_but does not spare its grade",
    "rest_outlet": "no bank ejects its grade",
    "unknown_to": "unknown_to takes what is not graded surely enough for any bank",
    "tangled_to": "it touched another item, and tangled_to takes those",
}


def explain_item(item: Record) -> dict[str, str]:
    size = f"{item['length_mm']} x {item['width_mm']} mm, {item['left_mm']} mm from the left edge"
    doubt = "" if item["clock_trusted"] else " (the clock was not to be trusted)"
    looks = f"{item['looks']} look{'s' * (item['looks'] != 1)}"
    graders = f"the cases and {looks} of the network" if item["looks"] else "the cases alone"
    shares = ", ".join(f"{grade} {share:.0%}" for grade, share in item["likeliest"].items())
    reason = f" ({item['unknown_because']})" if item.get("unknown_because") else ""
    result = f"{item['result']}: {RESULTS[item['result']]}"
    if item["result"] in ("fired", "cut") and not item["air_checked"]:
        result += ". Ejection is unverified: there is no air pressure switch"
    lines = {
        "Item": f"{item['item']}, seen {item['time']}{doubt}",
        "Size": f"{size}, about {item['mass_g']:.1f} g",
        "Evidence": f"{shares or 'none'}, from {graders} of bundle {item['bundle']}",
        "Grade": f"{item['grade']}{reason}. A grade needs {item['min_confidence']:.0%}",
        "Outlet": f"{item['outlet']}, because {_ROUTES[item['routed_by']]}",
        "Nozzles": ", ".join(map(str, item["nozzles"])),
        "Result": result,
        "Teaching": "it was part of a taught pile, so it is in no lot and no report" * item["teaching"],
    }
    return {name: text for name, text in lines.items() if text}
