"""The outputs last claimed, kept on disk so that they can be closed whatever happens to the site file."""

from dataclasses import asdict
from pathlib import Path

from beltsort.files.records import damaged, read_record, write_record
from beltsort.valves.messages import Limits, Nozzle, PanelSettings, RegisterChain, ValveSettings


def save_claim(path: Path, settings: ValveSettings) -> None:
    write_record(
        path, asdict(settings) | {"mock_log": settings.mock_log and str(settings.mock_log.resolve())}
    )


def load_claim(path: Path) -> ValveSettings | None:
    if (record := read_record(path)) is None:
        return None
    try:
        return ValveSettings(
            tuple(Nozzle(**each) for each in record["nozzles"]),
            Limits(**record["limits"]),
            record["chain"] and RegisterChain(**record["chain"]),
            PanelSettings(**record["panel"]),
            record["mock_log"] and Path(record["mock_log"]),
        )
    except (KeyError, TypeError) as error:
        raise damaged(path, error) from None
