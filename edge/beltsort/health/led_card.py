"""The printable card of the LED's patterns, drawn from the patterns themselves."""

from html import escape
from itertools import cycle, islice

from beltsort.led import SLOT_NS, Led

_SLOTS, _SLOT_PX, _ROW_PX, _TOP_PX, _WIDTH_PX = 32, 7, 46, 96, 760


def led_card_svg() -> str:
    height_px = _TOP_PX + _ROW_PX * len(Led) + 50
    shapes = [
        f'<rect x="1" y="1" width="{_WIDTH_PX - 2}" height="{height_px - 2}" fill="#fff" stroke="#000"/>',
        _text(24, 42, "beltsort: what the light says", 24, "bold"),
        _text(24, 68, f"Each bar shows {_SLOTS * SLOT_NS / 1e9:g} seconds. Black is lit.", 14),
    ]
    for row, led in enumerate(Led):
        y = _TOP_PX + row * _ROW_PX
        shapes.append(f'<path d="M24 {y - 8}H{_WIDTH_PX - 24}" stroke="#bbb"/>')
        shapes.append(
            f'<rect x="24" y="{y + 6}" width="{_SLOTS * _SLOT_PX}" height="18" fill="none" stroke="#777"/>'
        )
        lit = [slot for slot, letter in enumerate(islice(cycle(led.pattern), _SLOTS)) if letter == "#"]
        bars = "".join(f"M{24 + slot * _SLOT_PX} {y + 6}h{_SLOT_PX}v18h-{_SLOT_PX}z" for slot in lit)
        shapes += [f'<path d="{bars}"/>', _text(264, y + 20, led.looks, 14)]
        shapes += [_text(420, y + 11, led.meaning, 14, "bold"), _text(420, y + 29, led.advice, 14)]
    warning = "This is no emergency stop. Lock the air out before you reach in."
    shapes.append(_text(24, height_px - 22, warning, 17, "bold"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="190mm" viewBox="0 0 {_WIDTH_PX} {height_px}" '
        'font-family="Helvetica, Arial, sans-serif">\n' + "\n".join(shapes) + "\n</svg>\n"
    )


def _text(x: int, y: int, words: str, size_px: int, weight: str = "normal") -> str:
    return f'<text x="{x}" y="{y}" font-size="{size_px}" font-weight="{weight}">{escape(words)}</text>'
