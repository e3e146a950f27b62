"""Our own parsers of what comes from outside. Each may refuse with UserError, and must do nothing worse.

Run it to fuzz them: python tests/parsers.py CORPUS_FOLDER -max_total_time=60
"""

import io
import sys
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path

if __name__ == "__main__":
    import atheris

with (
    atheris.instrument_imports(include=["beltsort", "beltsort_tools", "zipfile"])
    if __name__ == "__main__"
    else nullcontext()
):
    import zipfile

    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    import cards
    from beltsort.errors import UserError
    from beltsort.files.archives import read_archive
    from beltsort.files.text import decode_text
    from beltsort.graders.cases import parse_cases
    from beltsort.graders.mass_table import parse_mass_table
    from beltsort.site.load import parse_site
    from beltsort_tools.updates.keys import read_public_key
    from beltsort_tools.updates.parcel import Order, seal, sign, unseal

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
CASES = b"grade,mode_r,energy_r,mode_g,energy_g,mode_b,energy_b,vote:a\na,1,2,3,4,5,6,7\nb/c,9,8,7,6,5,4,\n"
PARCEL = seal(Order(kind="cases", version=3, boxes=["a"]), {"cases.csv": CASES}, KEY)
BODY = PARCEL[PARCEL.index(b"PK\3\4") :]
PUBLIC_KEY = KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def open_parcel(data):
    return unseal(io.BytesIO(data), "update", KEY.public_key().__eq__)


def open_order(data):
    with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
        archive.writestr("order.json", data)
    return open_parcel(sign(body.getvalue(), KEY))


def open_key(data):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        return read_public_key(Path(file.name))


# Each with a good input to start from. A body is signed after it is mangled, to get past the signature.
PARSERS = {
    "parcel": (open_parcel, PARCEL),
    "signed body": (lambda data: open_parcel(sign(data, KEY)), BODY),
    "order": (open_order, Order(kind="revoke", version=2, revokes=[1]).model_dump_json().encode()),
    "archive": (lambda data: read_archive(io.BytesIO(data), "archive", "an archive", 10**6), BODY),
    "cases": (lambda data: parse_cases(decode_text(data, "cases"), "cases"), CASES),
    "masses": (
        lambda data: parse_mass_table(decode_text(data, "masses"), "masses"),
        b"grade,g_per_m2,source\na,1.5,guess\n",
    ),
    "site": (lambda data: parse_site(decode_text(data, "site"), Path("site.toml")), cards.SITE.encode()),
    "key": (open_key, PUBLIC_KEY),
}


def feed(data):
    """The first byte chooses the parser."""
    if data:
        with suppress(UserError):
            list(PARSERS.values())[data[0] % len(PARSERS)][0](data[1:])


if __name__ == "__main__":
    for number, (_, good) in enumerate(PARSERS.values()):
        Path(sys.argv[1], f"good-{number}").write_bytes(bytes([number]) + good)
    atheris.Setup(sys.argv, feed)
    atheris.Fuzz()
