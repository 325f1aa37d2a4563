"""Refuse early a run that cannot fit in this machine's memory."""

import psutil

from geodbscan.errors import InputError

#: What a whole plan needs at its peak, where every position is distinct. See docs/speed.md.
BYTES_PER_ROW = 130


def usable_bytes() -> int:
    """Free memory, or less where `ulimit -v` caps this process."""
    process = psutil.Process()
    limits = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit"):  # Not on Windows or macOS.
        cap_bytes, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap_bytes > 0:
            limits.append(cap_bytes - process.memory_info().vms)
    return int(min(limits))


def check_room(rows: float, room_bytes: int) -> None:
    """Raise an InputError if a plan of this many rows would need more than `room_bytes`."""
    if rows * BYTES_PER_ROW > room_bytes:
        raise InputError(
            f"About {rows:,.0f} rows need about {rows * BYTES_PER_ROW / 1e9:.1f} GB of memory, and "
            f"{room_bytes / 1e9:.1f} GB is free. Pass fewer files, or use a Dask cluster with "
            "--scheduler."
        )
