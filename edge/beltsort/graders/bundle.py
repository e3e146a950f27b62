"""A bundle: one ZIP file of data that says how to grade."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import BinaryIO

from pydantic import ValidationError

from beltsort.errors import UserError
from beltsort.files.archives import read_archive
from beltsort.files.text import decode_text, write_atomically
from beltsort.graders.cases import CaseBase, parse_cases
from beltsort.graders.manifest import BUNDLE_FORMAT, Manifest
from beltsort.graders.mass_table import MassTable, parse_mass_table

MODELS = Path(str(resources.files("beltsort_models")))
FACTORY_BUNDLE = MODELS / "factory.bundle"
IMAGENET_BACKBONE = MODELS / "imagenet.onnx"
MAX_BUNDLE_BYTES = 256_000_000
MASS_MODEL, CASES, MASSES = "mass.onnx", "cases.csv", "masses.csv"
_MANIFEST = "manifest.json"


def backbone_name(kind: str) -> str:
    return f"backbone-{kind}.onnx"


def head_name(look: int) -> str:
    return f"head-{look + 1}.onnx"


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    cases: CaseBase
    masses: MassTable
    parts: Mapping[str, bytes]
    """The backbone, the heads and whatever else training stored, by file name."""
    source: str = "the new bundle"

    @property
    def grades(self) -> list[str]:
        return list(dict.fromkeys([*self.manifest.grades, *(case.grade for case in self.cases.cases)]))

    def tables(self) -> dict[str, bytes]:
        """The files that a person may edit. The byte order mark tells a spreadsheet that they are UTF-8."""
        return {
            CASES: self.cases.to_csv().encode("utf-8-sig"),
            MASSES: self.masses.to_csv().encode("utf-8-sig"),
        }

    def save(self, path: Path) -> None:
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        files = {_MANIFEST: self.manifest.model_dump_json(indent=1).encode(), **self.tables(), **self.parts}
        installed = IMAGENET_BACKBONE.read_bytes()
        files = {name: data for name, data in files.items() if data != installed}
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, data in files.items():
                # Weights barely shrink, and unpacking them would slow every start.
                packing = zipfile.ZIP_STORED if name.endswith(".onnx") else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(name), data, packing)
        return output.getvalue()


def load_bundle(path: Path | None = None) -> Bundle:
    """The factory bundle if no path is given."""
    path = path or FACTORY_BUNDLE
    with path.open("rb") as file:
        return _read_bundle(file, str(path))


def is_factory(bundle: Bundle) -> bool:
    """Also if its tables were edited."""
    with zipfile.ZipFile(FACTORY_BUNDLE) as factory:
        return Manifest.model_validate_json(factory.read(_MANIFEST)) == bundle.manifest


def parse_bundle(data: bytes, source: str) -> Bundle:
    return _read_bundle(io.BytesIO(data), source)


def _read_bundle(file: BinaryIO, source: str) -> Bundle:
    parts = read_archive(file, source, "a bundle", MAX_BUNDLE_BYTES)
    try:
        stated = json.loads(parts.pop(_MANIFEST))
        if stated["format"] > BUNDLE_FORMAT:
            raise UserError(
                f"{source}: has bundle format {stated['format']}, from a newer beltsort. Upgrade."
            )
        manifest = Manifest.model_validate(stated)
        tables = {name: decode_text(parts.pop(name), f"{source}: {name}") for name in (CASES, MASSES)}
        for name in [*map(head_name, range(len(manifest.looks_px))), *[MASS_MODEL] * bool(manifest.mass)]:
            parts[name]
    except KeyError as error:
        raise UserError(
            f"{source}: is not a whole bundle: it lacks {error}. Make it again with train."
        ) from None
    except (TypeError, ValueError, RecursionError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise UserError(f"{source}: its manifest is damaged ({cause}). Make it again with train.") from None
    for kind, sha256 in manifest.backbones.items():
        if backbone_name(kind) not in parts:
            parts[backbone_name(kind)] = IMAGENET_BACKBONE.read_bytes()
        if hashlib.sha256(parts[backbone_name(kind)]).hexdigest() != sha256:
            raise UserError(
                f"{source}: was fitted to a backbone that is not installed. Make it again with train."
            )
    cases = parse_cases(tables[CASES], f"{source}: {CASES}")
    return Bundle(manifest, cases, parse_mass_table(tables[MASSES], f"{source}: {MASSES}"), parts, source)
