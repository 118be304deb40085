"""Downloading data sets: where they are kept, and one polite way to ask for a file."""

import io
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from tisim.core.limits import MAX_FILE_BYTES

_ATTEMPTS = 5
_LONGEST_WAIT_S = 300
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
    """The session repeats a request until its answer begins. This repeats one that breaks off after that."""
    import requests

    for _ in range(_ATTEMPTS):
        try:
            with _session() as session, session.get(url, stream=True, timeout=_TIMEOUT_S) as answer:
                cause = f"the server answered {answer.status_code} {answer.reason}"
                if answer.status_code in _BUSY:
                    raise ServerUnavailable(f"{cause}, in {_ATTEMPTS} attempts")
                if not answer.ok:
                    raise DownloadError(cause)
                with suppress(requests.RequestException):
                    return _copy(answer, file, limit)
        except requests.exceptions.SSLError:
            raise ServerUnavailable("the server's certificate cannot be verified") from None
        except (requests.ConnectionError, requests.Timeout):
            raise ServerUnavailable(f"the server cannot be reached, in {_ATTEMPTS} attempts") from None
        except requests.RequestException as error:
            raise ServerUnavailable(str(error)) from None
    raise ServerUnavailable(f"the connection broke off, in {_ATTEMPTS} attempts")


def _session() -> Any:
    """It tries again when the server is busy or cannot be reached, after as long as the server asks."""
    import requests
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    class BoundedRetry(Retry):
        def parse_retry_after(self, retry_after: str) -> float:
            wait_s = 0.0
            with suppress(InvalidHeader):
                wait_s = super().parse_retry_after(retry_after)
            if wait_s > _LONGEST_WAIT_S:
                raise ServerUnavailable(f"the server asks for a wait of {wait_s / 60:.0f} minutes")
            return wait_s

    retry = BoundedRetry(
        total=_ATTEMPTS - 1, other=0, status_forcelist=_BUSY, backoff_factor=0.5, raise_on_status=False
    )
    session = requests.Session()
    session.headers["User-Agent"] = f"tisim/{version('tisim')}"
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    return session


def _copy(answer: Any, file: IO[bytes], limit: int) -> None:
    file.seek(0)
    file.truncate()
    for chunk in answer.iter_content(2**16):
        file.write(chunk)
        if file.tell() > limit:
            raise DownloadError(f"the server sends more than the {limit:,} bytes expected")
