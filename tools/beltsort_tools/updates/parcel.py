"""The update file: a header, an Ed25519 signature, then a ZIP that is not opened until that is verified."""

import io
import struct
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, BinaryIO, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from beltsort.errors import UserError
from beltsort.files.archives import read_archive
from beltsort.graders.bundle import CASES, MASSES
from beltsort_tools.updates.keys import fingerprint

SUFFIX = ".bsu"
PARCEL_FORMAT = 1
MAX_PARCEL_BYTES = 100_000_000
MAX_VERSION = 1_000_000_000
BUNDLE = "update.bundle"
_ORDER = "order.json"
_MAGIC = b"beltsort update\n"
_HEADER = struct.Struct(">16sHQ32s")
"""The magic, the format, the ZIP's length and the signer's public key. The signature covers all of it."""
_SIGNATURE_BYTES = 64
_AGAIN = "Copy it again, and eject the stick before you pull it."

Kind = Literal["bundle", "cases", "rollback", "request", "revoke"]
_Version = Annotated[int, Field(ge=1, le=MAX_VERSION)]
_FILES: dict[Kind, list[set[str]]] = {"bundle": [{BUNDLE}], "cases": [{CASES}, {CASES, MASSES}]}


class Order(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    kind: Kind
    version: _Version
    boxes: list[str] = Field([], max_length=1000)
    """Empty for any box."""
    note: str = Field("", max_length=500)
    revokes: list[_Version] = Field([], max_length=1000)

    def is_for(self, box_name: str) -> bool:
        return not self.boxes or box_name in self.boxes


@dataclass(frozen=True)
class Parcel:
    source: str
    order: Order
    files: Mapping[str, bytes]
    signer: Ed25519PublicKey


def seal(order: Order, files: Mapping[str, bytes], key: Ed25519PrivateKey) -> bytes:
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for name, data in {_ORDER: order.model_dump_json().encode(), **files}.items():
            archive.writestr(
                zipfile.ZipInfo(name), data, zipfile.ZIP_STORED if name == BUNDLE else zipfile.ZIP_DEFLATED
            )
    return sign(body.getvalue(), key)


def sign(body: bytes, key: Ed25519PrivateKey) -> bytes:
    header = _HEADER.pack(_MAGIC, PARCEL_FORMAT, len(body), key.public_key().public_bytes_raw())
    return header + key.sign(header + body) + body


def unseal(file: BinaryIO, source: str, trusts: Callable[[Ed25519PublicKey], bool]) -> Parcel:
    """Reads the file once, so what is verified is what is used, whatever the stick does afterwards."""
    header = file.read(_HEADER.size)
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise UserError(f"{source}: is not signed, or is no update. Make one with beltsort pack.")
    if len(header) < _HEADER.size:
        raise UserError(f"{source}: is cut off. {_AGAIN}")
    _, stated_format, length, signer_bytes = _HEADER.unpack(header)
    if stated_format != PARCEL_FORMAT:
        raise UserError(f"{source}: is damaged, or comes from a newer beltsort. Upgrade the box.")
    if length > MAX_PARCEL_BYTES:
        raise UserError(f"{source}: is oversized, at {length:,} bytes. The limit is {MAX_PARCEL_BYTES:,}.")
    if not trusts(signer := Ed25519PublicKey.from_public_bytes(signer_bytes)):
        raise UserError(
            f"{source}: is signed by the key {fingerprint(signer)}, which this box does not trust. "
            "Sign it with an enrolled key, or enrol this one with beltsort keys --add."
        )
    signature, body = file.read(_SIGNATURE_BYTES), file.read(length + 1)
    if len(body) < length:
        raise UserError(f"{source}: is cut off after {len(body):,} of {length:,} bytes. {_AGAIN}")
    try:
        signer.verify(signature, header + body)
    except InvalidSignature:
        raise UserError(f"{source}: was altered or damaged after it was signed. {_AGAIN}") from None
    files = read_archive(io.BytesIO(body), source, "an update", MAX_PARCEL_BYTES)
    try:
        order = Order.model_validate_json(files.pop(_ORDER, b""))
    except ValidationError as error:
        raise UserError(
            f"{source}: its order is not valid ({error.errors()[0]['msg']}). Pack it again."
        ) from None
    if set(files) not in _FILES.get(order.kind, [set()]):
        raise UserError(f"{source}: holds {sorted(files)}, which does not fit its kind. Pack it again.")
    return Parcel(source, order, files, signer)
