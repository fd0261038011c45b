"""Refuse, before it starts, work that the machine or its container cannot hold."""

from pathlib import Path

import psutil

from bayesfactor.errors import InputError

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_bytes() -> int:
    """What this process can still allocate: the machine's free memory, or less under a container's limit."""
    texts = [path.read_text().strip() for path in CONTAINER_LIMITS if path.is_file()]
    held = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(int(text) - held for text in texts if text.isdigit())])


def ensure_fits(bytes_needed: float, remedy: str) -> None:
    if bytes_needed > (available := available_bytes()):
        raise InputError(
            f"This needs about {bytes_needed / 1e9:,.1f} GB more memory, "
            f"and {available / 1e9:,.1f} GB is available. {remedy}"
        )
