"""A file on a web server: read in ranges, with bounded retries."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from time import sleep
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from ..errors import UsageError
from ..storage import digest

RETRIES = 5  # of a refused request, and of a line that drops without having got any further
BACKOFF = 0.5  # seconds; it doubles with each retry
TIMEOUT = 30
_BUSY = 429, 500, 502, 503, 504
_CHUNK = _BLOCK = 1 << 16


class Remote:
    """The first of `urls` that answers with data; with `FIELDBENCH_MIRROR` set, the file there.

    With `seeking`, a server must honour ranges.
    """

    def __init__(self, urls: Sequence[str], *, seeking: bool = False) -> None:
        if mirror := os.environ.get("FIELDBENCH_MIRROR"):
            urls = [f"{mirror.rstrip('/')}/{urls[0].rpartition('/')[2]}"]
        self._session, failures = requests.Session(), []
        retry = Retry(
            RETRIES,
            connect=1,
            read=1,
            status_forcelist=_BUSY,
            backoff_factor=BACKOFF,
            raise_on_status=False,
            retry_after_max=120,
        )
        for scheme in "http://", "https://":
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))
        for self.url in urls:
            try:
                with self._get(0, 1) as answer:
                    _, self.size, self.version = _about(answer)
                if seeking and answer.status_code != 206:
                    raise OSError("the server cannot send parts of a file")
                return
            except OSError as error:
                failures.append(f"{self.url}: {_cause(error)}")
        raise UsageError(
            f"cannot download {'; nor '.join(failures)}. Try again, or fetch the file by other "
            f"means and give it with --data"
        )

    def stream(self, start: int, stop: int) -> Iterator[bytes]:
        """Exactly these bytes, however often the line drops while it still makes headway."""
        failures = 0
        while start < stop:
            before, cause = start, "the server sent too little"
            try:
                with self._get(start, stop) as answer:
                    position, size, version = _about(answer)
                    if (size, version) != (self.size, self.version) or position > start:
                        raise UsageError(f"{self.url} changed during the download; try again")
                    for chunk in answer.iter_content(_CHUNK):
                        # A server that ignores the range starts from the top.
                        if wanted := chunk[max(start - position, 0) : stop - position]:
                            start += len(wanted)
                            yield wanted
                        if (position := position + len(chunk)) >= stop:
                            break
            except OSError as error:
                cause = _cause(error)
                failures += RETRIES * isinstance(error, requests.HTTPError)  # retried already
            if start == before and (failures := failures + 1) > RETRIES:
                raise UsageError(
                    f"the download of {self.url} broke off: {cause}. What has arrived is kept; "
                    f"run the command again to go on"
                )
            failures *= start == before
            sleep(BACKOFF * (2**failures - 1))

    def _get(self, start: int, stop: int) -> requests.Response:
        headers = {"Range": f"bytes={start}-{stop - 1}", "Accept-Encoding": "identity"}
        answer = self._session.get(self.url, headers=headers, stream=True, timeout=TIMEOUT)
        if not answer.ok or answer.headers.get("Content-Type", "").startswith("text/html"):
            answer.close()
            what = "a web page" if answer.ok else f"{answer.status_code} {answer.reason}"
            raise requests.HTTPError(f"the server answered with {what}")
        return answer


class RemoteFile(io.RawIOBase):
    """A remote file for libraries that seek. Small reads, as of headers, share requests."""

    def __init__(self, remote: Remote) -> None:
        self._remote, self._position = remote, 0
        self._block = lru_cache(256)(lambda i: self._bytes(i * _BLOCK, (i + 1) * _BLOCK))

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._remote.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, stop = self._position, self._position + len(buffer)
        if len(buffer) > _BLOCK:
            data = self._bytes(start, stop)
        else:
            blocks = map(self._block, range(start // _BLOCK, -(-stop // _BLOCK)))
            data = b"".join(blocks)[start % _BLOCK :][: len(buffer)]
        memoryview(buffer).cast("B")[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _bytes(self, start: int, stop: int) -> bytes:
        return b"".join(self._remote.stream(start, min(stop, self._remote.size)))


def _about(answer: requests.Response) -> tuple[int, int, str]:
    """Where the answer starts in the file, the file's size, and a name for its version."""
    headers = answer.headers
    if answer.status_code == 206:
        found = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", headers.get("Content-Range", ""))
    else:
        found = re.fullmatch(r"(0):(\d+)", f"0:{headers.get('Content-Length')}")
    if not found:
        raise requests.HTTPError("the server does not give the file's size")
    version = digest(found[2], headers.get("Last-Modified") or headers.get("ETag"))
    return int(found[1]), int(found[2]), version


def _cause(error: BaseException) -> str:
    """The innermost of the errors that the libraries wrap around each other."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(getattr(error, "strerror", None) or error)
