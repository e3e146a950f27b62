"""The part of a site that the valve process needs."""

from pathlib import Path

from beltsort.site.schema import Site
from beltsort.valves.messages import Limits, Nozzle, PanelSettings, RegisterChain, ValveSettings


def valve_settings(site: Site, mock_log: Path | None = None) -> ValveSettings:
    nozzles = tuple(
        Nozzle(
            _ns(bank.open_lag_ms),
            _ns(bank.close_lag_ms),
            None if bank.pins is None else bank.pins[index],
            None if bank.first_register_output is None else bank.first_register_output + index,
        )
        for bank in site.banks
        for index in range(len(bank.positions_mm))
    )
    air, registers = site.air, site.shift_registers
    limits = Limits(
        _ns(air.min_pulse_ms),
        _ns(air.max_on_ms),
        _ns(air.rest_ms),
        air.max_duty,
        air.max_open,
        air.late_mm,
        _ns(air.long_stop_s * 1000),
    )
    chain = RegisterChain(**registers.model_dump()) if registers else None
    return ValveSettings(nozzles, limits, chain, PanelSettings(**site.safety.model_dump()), mock_log)


def _ns(milliseconds: float) -> int:
    return round(milliseconds * 1e6)
