"""Downloading data sets: where they are kept, and one polite way to ask for a file."""

import io
import os
from importlib.metadata import version
from pathlib import Path
from time import sleep
from typing import IO, Any

from tisim.core.limits import MAX_FILE_BYTES

_ATTEMPTS = 5
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 300
_TIMEOUT_S = 30
_BUSY = (408, 429, 500, 502, 503, 504)
_MAX_ANSWER_BYTES = 2**24


class DownloadError(Exception):
    """The message is the cause alone."""


class ServerUnavailable(DownloadError):
    """Asking for another file would not help."""


def cache_folder() -> Path:
    """`TISIM_CACHE` if that is set, and otherwise the user's cache."""
    import pooch

    return Path(os.environ.get("TISIM_CACHE") or pooch.os_cache("tisim")).expanduser()


def download(url: str, checksum: str, target: Path, limit: int = MAX_FILE_BYTES) -> Path:
    """Keep the file as `target` if it has this checksum, such as "md5:...". An intact one is kept."""
    import pooch

    def save(url: str, scratch: str, _pooch: Any) -> None:
        with Path(scratch).open("wb") as file:
            _get(url, file, limit)

    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, checksum, target.name, target.parent, downloader=save))
    except ValueError:
        raise DownloadError(f"{target.name} does not match its checksum, and was not kept") from None


def ask(url: str) -> bytes:
    """A short answer, such as a list of files."""
    answer = io.BytesIO()
    _get(url, answer, _MAX_ANSWER_BYTES)
    return answer.getvalue()


def _get(url: str, file: IO[bytes], limit: int) -> None:
    """Try again when the server is busy or the connection breaks, after as long as the server asks."""
    import requests

    agent = {"User-Agent": f"tisim/{version('tisim')}"}
    for attempt in range(_ATTEMPTS):
        wait_s = _FIRST_WAIT_S * 2**attempt
        try:
            with requests.get(url, headers=agent, stream=True, timeout=_TIMEOUT_S) as answer:
                cause = f"the server answered {answer.status_code} {answer.reason}"
                if answer.ok:
                    return _copy(answer, file, limit)
                if answer.status_code not in _BUSY:
                    raise DownloadError(cause)
                wait_s = _asked_wait(answer) or wait_s
        except requests.exceptions.SSLError:
            raise ServerUnavailable("the server's certificate cannot be verified") from None
        except (requests.ConnectionError, requests.Timeout):
            cause = "the server cannot be reached"
        except requests.exceptions.ChunkedEncodingError:
            cause = "the connection broke off"
        except requests.RequestException as error:
            raise ServerUnavailable(str(error)) from None
        if wait_s > _LONGEST_WAIT_S:
            raise ServerUnavailable(f"{cause}, and asks for a wait of {wait_s / 60:.0f} minutes")
        if attempt + 1 < _ATTEMPTS:
            sleep(wait_s)
    raise ServerUnavailable(f"{cause}, in {_ATTEMPTS} attempts")


def _asked_wait(answer: Any) -> float:
    """Retry-After is a number of seconds or a date."""
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    try:
        return Retry().parse_retry_after(answer.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _copy(answer: Any, file: IO[bytes], limit: int) -> None:
    file.seek(0)
    file.truncate()
    for chunk in answer.iter_content(2**16):
        file.write(chunk)
        if file.tell() > limit:
            raise DownloadError(f"the server sends more than the {limit:,} bytes expected")
