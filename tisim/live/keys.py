"""The shared key, and the greetings that it has already let in."""

import hashlib
from codecs import BOM_UTF8
from contextlib import suppress
from os import PathLike, fspath
from pathlib import Path

from platformdirs import user_cache_path

from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.live.wire import NONCE_BYTES

LEAST_BYTES, MOST_BYTES = 16, 65_536
NO_KEY = hashlib.sha256(b"").digest()
"""Ends on loopback may do without a secret."""
HOW_TO_MAKE = "make one with `openssl rand -hex 32 > tisim.key`, and copy it to both hosts"
CALLERS_KEPT = 65_536


def read_key(file: str | PathLike[str]) -> bytes:
    """What an editor adds around a line of text is no part of the key."""
    path = expand_home(fspath(file))
    try:
        with path.open("rb") as opened:
            content = opened.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"key: cannot read {path}: {error.strerror}; {HOW_TO_MAKE}") from None
    secret = content.removeprefix(BOM_UTF8).strip()
    if len(secret) < LEAST_BYTES or len(content) > MOST_BYTES:
        raise InputError(f"key: {path} must hold {LEAST_BYTES} to {MOST_BYTES:,} bytes; {HOW_TO_MAKE}")
    return hashlib.sha256(secret).digest()


class PastCallers:
    """The nonces of the callers that listeners of this user have answered, so that none is answered again.

    Without a writable cache folder, a recorded greeting gets an answer, though never a session.
    """

    def __init__(self) -> None:
        self._path: Path = user_cache_path("tisim") / "callers"
        stored = b""
        with suppress(OSError):
            stored = self._path.read_bytes()
            if len(stored) > 2 * CALLERS_KEPT * NONCE_BYTES:
                stored = stored[-CALLERS_KEPT * NONCE_BYTES :]
                self._path.write_bytes(stored)
        self._stored = stored

    def __contains__(self, nonce: bytes) -> bool:
        return nonce in self._stored

    def add(self, nonce: bytes) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(nonce)
