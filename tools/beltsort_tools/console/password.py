"""The console's one password, stored as a hash, and the brake on guessing it."""

import json
import math
import os
import secrets
import time
from typing import NamedTuple

from werkzeug.exceptions import TooManyRequests
from werkzeug.security import check_password_hash, generate_password_hash

from beltsort.box.folder import Box
from beltsort.errors import UserError
from beltsort.files.records import RECORD_FORMAT, damaged, read_record
from beltsort.files.text import drafting
from beltsort_tools.console.pacing import Turns

FILE_NAME = "console.json"
LENGTHS = range(8, 201)
FIRST_WAIT_S = 5
HASH_REST_S = 0.25
"""This also bounds a guesser who has many addresses."""
_FREE_TRIES, _LONGEST_WAIT_S, _MOST_ADDRESSES = 3, 300, 1000


class Secrets(NamedTuple):
    password_hash: str
    cookie_key: str
    """It changes with the password, which signs everyone out."""


def set_password(box: Box, password: str) -> None:
    if len(password) not in LENGTHS or not password.isprintable():
        raise UserError(f"The password must have {LENGTHS[0]} to {LENGTHS[-1]} printable characters.")
    made = Secrets(generate_password_hash(password), secrets.token_hex(32))
    with drafting(box.root / FILE_NAME) as file:
        os.fchmod(file.fileno(), 0o660)
        file.write(json.dumps({"format": RECORD_FORMAT, **made._asdict()}).encode())


def read_secrets(box: Box) -> Secrets:
    if (record := read_record(path := box.root / FILE_NAME)) is None:
        raise UserError(
            "The console needs a password before other machines may reach it. "
            "Set one with beltsort console --set-password."
        )
    if set(record) != set(Secrets._fields) or not all(isinstance(x, str) and x for x in record.values()):
        raise damaged(path, ValueError("it holds no password"))
    return Secrets(**record)


class Doorkeeper:
    """After a few wrong guesses, each further one doubles the wait for that address."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._turns = Turns(HASH_REST_S, places=2)
        self._failures: dict[str, tuple[int, float]] = {}

    def admits(self, address: str, password: str) -> bool:
        self._require_rested(address)
        with self._turns.take():
            self._require_rested(address)
            is_right = check_password_hash(read_secrets(self._box).password_hash, password)
            count = self._failures.pop(address, (0, 0))[0] + 1
            if not is_right:
                doubled_s = min(FIRST_WAIT_S * 2 ** min(count - _FREE_TRIES, 10), _LONGEST_WAIT_S)
                wait_s = doubled_s if count >= _FREE_TRIES else 0
                self._failures[address] = count, time.monotonic() + wait_s
            if len(self._failures) > _MOST_ADDRESSES:
                del self._failures[next(iter(self._failures))]
        return is_right

    def _require_rested(self, address: str) -> None:
        if (wait_s := math.ceil(self._failures.get(address, (0, 0))[1] - time.monotonic())) > 0:
            raise TooManyRequests(f"Too many wrong passwords. Try again in {wait_s} s.", retry_after=wait_s)
