"""Hashes, checksums, and the folder of compiled code and learned likelihoods.

That folder keeps itself under a size. Each file begins with a checksum, and is read whole. So a run
that finds one damaged, or gone because another run has pruned it, only has to make it again.
"""

import contextlib
import hashlib
import os
import re
import uuid
from pathlib import Path

import platformdirs

from mousesim.support.errors import InputError

MEGABYTES = 500
_OURS = re.compile(r"[0-9a-f]{24}\.(code|npz|check|[0-9a-f]{32})")


def digest(*parts: object) -> str:
    """A short hash of the parts' reprs, the same in every process."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def source_digest(*packages: str) -> str:
    """A short hash of the source code in some of mousesim's packages."""
    root = Path(__file__).parent.parent
    sources = sorted(path for name in packages for path in (root / name).rglob("*.py"))
    return digest([checksum(path.read_bytes()) for path in sources])


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sha256(path: str | Path) -> str:
    """The `checksum` of a file of any size."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder() -> Path:
    return Path(os.environ.get("MOUSESIM_CACHE") or platformdirs.user_cache_dir("mousesim"))


def _limit() -> int:
    given = os.environ.get("MOUSESIM_CACHE_MB") or str(MEGABYTES)
    if not given.strip().isdecimal():
        raise InputError(f"MOUSESIM_CACHE_MB is a whole number of megabytes, not {given!r}")
    return int(given) * 1_000_000


def _first_line(name: str, content: bytes) -> bytes:
    """It has the name too, so that one file cannot pass for another."""
    return f"{name} {checksum(content)}".encode()


def read(name: str) -> bytes | None:
    """A file's content, if it is there and undamaged. That counts as a use of it."""
    path = folder() / name
    try:
        first_line, _, content = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if first_line != _first_line(name, content):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return content


def write(name: str, content: bytes) -> None:
    """Keep a file, and drop those that have gone unused longest. `name` starts with a `digest`."""
    path, limit = folder() / name, _limit()
    partial = path.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):  # without a writable cache, every run compiles
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            partial.write_bytes(_first_line(name, content) + b"\n" + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
            _prune(limit)


def _prune(limit: int) -> None:
    found = []
    for entry in list(os.scandir(folder())):
        with contextlib.suppress(OSError):  # another run may have just removed it
            if _OURS.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                found.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    for _, size, path in sorted(found, reverse=True):
        if (limit := limit - size) < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)
