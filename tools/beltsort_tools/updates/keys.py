"""Signing keys on the laptop, and their public halves on a box."""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from beltsort.box.folder import INSTALLED, Box
from beltsort.errors import UserError
from beltsort.files.records import read_record, write_record
from beltsort.files.text import read_text, sync_folder, write_atomically

MAX_KEY_BYTES = 4000
_PEM = serialization.Encoding.PEM
_SECRET_MARK = "PRIVATE KEY-----"
_STAYS = "A signing key stays on the laptop, and never goes on a stick or a box."


def fingerprint(key: Ed25519PublicKey) -> str:
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def make_key(path: Path) -> Path:
    """Gives the file of its public half."""
    _refuse_on_a_box()
    public_path = path.with_name(path.name + ".pub")
    for each in (path, public_path):
        if each.exists():
            raise UserError(f"{each}: exists, and boxes may trust it. Give another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    key = Ed25519PrivateKey.generate()
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        # FAT, exFAT and NTFS cannot keep a file private, which is how a stick shows itself.
        if not _is_private(path):
            path.unlink()
            raise UserError(f"{path}: this disk cannot keep a file private. {_STAYS}")
        file.write(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    write_atomically(public_path, _pem_of(key.public_key()))
    return public_path


def read_signing_key(path: Path) -> Ed25519PrivateKey:
    _refuse_on_a_box()
    if (key := parse_signing_key(read_text(path, MAX_KEY_BYTES))) is None:
        raise UserError(f"{path}: is not a signing key. Give the file from beltsort keygen, without .pub.")
    if not _is_private(path):
        raise UserError(
            f"{path}: others can read it, or it is on a stick. {_STAYS} There, run chmod 600 on it."
        )
    return key


def parse_signing_key(text: str) -> Ed25519PrivateKey | None:
    try:
        key = serialization.load_pem_private_key(text.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, Ed25519PrivateKey) else None


def read_public_key(path: Path) -> Ed25519PublicKey:
    if _SECRET_MARK in (text := read_text(path, MAX_KEY_BYTES)):
        raise UserError(f"{path}: is a signing key. {_STAYS} Delete this copy, and give the .pub file.")
    try:
        key = serialization.load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise UserError(f"{path}: is not a public key from beltsort keygen. Give the .pub file, unchanged.")
    return key


class Keyring:
    """The keys that a box trusts, and the requests that it no longer honours."""

    def __init__(self, box: Box) -> None:
        self._folder = box.keys
        self._revoked = box.keys / "revoked.json"

    @property
    def fingerprints(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.pub"))

    def is_whole(self, name: str) -> bool:
        with suppress(UserError):
            return fingerprint(read_public_key(self._folder / f"{name}.pub")) == name
        return False

    def trusts(self, key: Ed25519PublicKey) -> bool:
        if (name := fingerprint(key)) not in self.fingerprints:
            return False
        if not self.is_whole(name):
            raise UserError(
                f"The box's own copy of the key {name} is damaged. Enrol it again: beltsort keys --add."
            )
        return read_public_key(self._folder / f"{name}.pub") == key

    def add(self, key: Ed25519PublicKey) -> None:
        write_atomically(self._folder / f"{fingerprint(key)}.pub", _pem_of(key))

    def remove(self, name: str) -> None:
        if name not in (enrolled := self.fingerprints):
            raise UserError(f"No key {name} is enrolled. The keys are: {', '.join(enrolled) or 'none'}.")
        (self._folder / f"{name}.pub").unlink()
        sync_folder(self._folder)

    @property
    def revoked(self) -> list[int]:
        return list((read_record(self._revoked) or {}).get("requests", []))

    def revoke(self, requests: list[int]) -> None:
        write_record(self._revoked, {"requests": sorted({*self.revoked, *requests})})


def _pem_of(key: Ed25519PublicKey) -> bytes:
    return key.public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo)


def _is_private(path: Path) -> bool:
    return not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO | stat.S_IXUSR)


def _refuse_on_a_box() -> None:
    if (INSTALLED / "run").is_symlink():
        raise UserError(f"This machine is a box. {_STAYS}")
