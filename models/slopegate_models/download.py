"""Fetches pinned files from a model hub. An interrupted download resumes in the next run too."""

import os
import ssl
from collections.abc import Callable
from pathlib import Path

import httpx

from slopegate_models.manifests import Manifest, Pinned
from slopegate_models.pack import PackError, matches

DEFAULT_HUB = "https://huggingface.co"
_FRUITLESS_TRIES = 3

Progress = Callable[[Pinned, int], None]
"""Told a file, and how many of its bytes are here."""


def download(manifest: Manifest, folder: Path, progress: Progress = lambda *_: None) -> None:
    hub = (os.environ.get("HF_ENDPOINT") or DEFAULT_HUB).rstrip("/")
    patience = os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT", "")
    timeout = httpx.Timeout(int(patience) if patience.isdecimal() else 60, connect=15)
    with httpx.Client(follow_redirects=True, timeout=timeout, verify=ssl.create_default_context()) as client:
        for pinned in manifest.files:
            path = folder / pinned.name
            if not matches(path, pinned):
                url = f"{hub}/{manifest.repository}/resolve/{manifest.revision}/{pinned.name}"
                _fetch(client, url, pinned, path, progress)
            progress(pinned, pinned.size)


def _fetch(client: httpx.Client, url: str, pinned: Pinned, path: Path, progress: Progress) -> None:
    part = path.with_name(f"{path.name}.part")
    part.parent.mkdir(parents=True, exist_ok=True)
    part.touch()
    tries, furthest, problem = 0, part.stat().st_size, "the reply ended early"
    while part.stat().st_size < pinned.size:
        if tries == _FRUITLESS_TRIES:
            raise PackError("download", f"{pinned.name}: {problem}")
        try:
            _append(client, url, pinned, part, progress)
        except httpx.HTTPStatusError as error:
            problem = f"HTTP {error.response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = str(error) or type(error).__name__
        tries = 0 if part.stat().st_size > furthest else tries + 1
        furthest = max(furthest, part.stat().st_size)
    if not matches(part, pinned):
        part.unlink()
        raise PackError("checksum", pinned.name)
    part.replace(path)


def _append(client: httpx.Client, url: str, pinned: Pinned, part: Path, progress: Progress) -> None:
    have = part.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with client.stream("GET", url, headers=headers) as reply:
        reply.raise_for_status()
        # A mirror that ignores the range sends the whole file again.
        with part.open("ab" if reply.status_code == httpx.codes.PARTIAL_CONTENT else "wb") as file:
            for chunk in reply.iter_bytes():
                file.write(chunk)
                progress(pinned, file.tell())
                if file.tell() > pinned.size:
                    return
