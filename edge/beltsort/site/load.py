"""Reads a site file, and refuses a wrong one with line, key and remedy."""

import difflib
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from beltsort.errors import UserError
from beltsort.files.text import read_text
from beltsort.site import schema
from beltsort.site.checks import Key, Problem, check_bundle, check_site, key_name
from beltsort.site.schema import SITE_FORMAT, Site

EXAMPLE_SITE = Path(__file__).with_name("example.toml")
MAX_SITE_BYTES = 32_000
_MOST_PROBLEMS = 20
_SECTIONS: dict[str, type[schema.Section]] = {
    "camera": schema.Camera,
    "optics": schema.Optics,
    "depth": schema.Depth,
    "belt": schema.Belt,
    "odometer": schema.Odometer,
    "sorting": schema.Sorting,
    "air": schema.Air,
    "shift_registers": schema.ShiftRegisters,
    "safety": schema.Safety,
    "storage": schema.Storage,
    "bank": schema.Bank,
}


@dataclass(frozen=True)
class SiteFile:
    path: Path
    text: str
    site: Site

    def resolve(self, named: Path | None, *key: str) -> Path | None:
        """A file that the site names. Paths start at the site file's folder."""
        if named is None:
            return None
        if not (path := self.path.parent / named).exists():
            _refuse(self.path, self.text, [Problem(key, f"{path} does not exist. Correct the path.")])
        return path

    def require_files(self) -> None:
        self.resolve(self.site.camera.file, "camera", "file")
        self.resolve(self.site.depth.folder if self.site.depth else None, "depth", "folder")

    def require_fit(self, grades: list[str], needs_depth: bool) -> None:
        _refuse(self.path, self.text, check_bundle(self.site, grades, needs_depth))


def load_site(path: Path) -> SiteFile:
    return parse_site(read_text(path, MAX_SITE_BYTES), path)


def parse_site(text: str, path: Path) -> SiteFile:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{path}: is not valid TOML: {error}. "
            'Write each key once, text in "straight quotes", and numbers with a decimal point and no unit.'
        ) from None
    if isinstance(stated := document.get("format"), int) and stated > SITE_FORMAT:
        _refuse(
            path, text, [Problem(("format",), f"{stated} comes from a newer beltsort. Upgrade beltsort.")]
        )
    try:
        site = Site.model_validate(document)
    except ValidationError as error:
        _refuse(path, text, map(_explain, error.errors()))
    _refuse(path, text, check_site(site))
    return SiteFile(path, text, site)


def _explain(error: ErrorDetails) -> Problem:
    key = error["loc"]
    if error["type"] == "missing":
        return Problem(key, "is missing. Add it.")
    if error["type"] == "extra_forbidden":
        name = str(key[-1]).lower()
        section = _SECTIONS[str(key[0])] if len(key) > 1 else Site
        known = [field.alias or each for each, field in section.model_fields.items()]
        if homes := [
            each for each, model in _SECTIONS.items() if name in model.model_fields and name not in known
        ]:
            return Problem(key, f"does not belong here. Move it under [{homes[0]}].")
        close = difflib.get_close_matches(name, known, 1)
        return Problem(
            key,
            "is an unknown key. " + (f"Did you mean {close[0]}?" if close else f"Use {', '.join(known)}."),
        )
    if key == ("bank",) and error["type"] == "list_type":
        return Problem(key, "needs double brackets. Write [[bank]].")
    wanted = error["msg"].removeprefix("Value error, ").replace("Input should", "It must")
    return Problem(key, f"{error['input']!r} is not allowed. {wanted}.")


def _refuse(path: Path, text: str, problems: Iterable[Problem]) -> None:
    if found := list(problems)[:_MOST_PROBLEMS]:
        lines = _key_lines(text)
        messages = []
        for problem in found:
            known = next(
                (problem.key[:end] for end in range(len(problem.key), 0, -1) if problem.key[:end] in lines),
                (),
            )
            messages.append(f"{path}, line {lines.get(known, 1)}, {key_name(problem.key)}: {problem.text}")
        raise UserError("\n".join(messages))


def _key_lines(text: str) -> dict[Key, int]:
    """tomllib keeps no positions, so parse ever longer beginnings and see where each key appears."""
    lines = text.split("\n")
    found: dict[Key, int] = {}

    def visit(value: Any, key: Key, line: int) -> None:
        found.setdefault(key, line)
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(inner, dict | list):
                visit(inner, (*key, name), line)
            found.setdefault((*key, name), line)

    statement_line = 1
    for count, line in enumerate(lines, 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                visit(tomllib.loads("\n".join(lines[:count]) + "\n"), (), statement_line)
            elif statement_line < count:
                continue
        except tomllib.TOMLDecodeError:
            continue
        statement_line = count + 1
    return found
