"""What putting rows on a grid did to them, in words."""

import numpy as np

from tisim.traces.grid import Stamps, TimeGrid


def grid_notes(owner: str, stamps: Stamps, grid: TimeGrid, length: int) -> list[str]:
    advances = np.diff(grid.ticks.clip(-1, length))
    advances[grid.resumes - 1] = 1
    inside = (grid.ticks[1:] >= 0) & (grid.ticks[:-1] < length)
    held, skipped = int((advances[advances > 1] - 1).sum()), int(np.sum(inside & (advances == 0)))
    notes = []
    if held or skipped or not grid.steady:
        notes.append(
            f"{owner} rows are not evenly spaced at {grid.rate:g} Hz, so each tick takes the latest row at "
            f"or before it (ticks that repeat a row: {held:,}; rows passed over: {skipped:,})."
        )
    elif np.mean(np.diff(stamps.seconds) == 0) > 0.01:
        notes.append(
            f"{owner} clock is coarser than the rows, which are taken as evenly spaced at {grid.rate:g} Hz."
        )
    if grid.rate < 20:
        notes.append(f"{grid.rate:g} Hz is slow for a haptic trace; check the time column's unit.")
    return notes


def hole_notes(holes: np.ndarray, rate: float) -> list[str]:
    if not len(holes):
        return []
    lengths = (holes[:, 1] - holes[:, 0]) / rate
    longest = f"{lengths.max():g} s from {holes[lengths.argmax(), 0] / rate:g} s on"
    if len(holes) == 1:
        return [f"The recording has a hole of {longest}, which is not scored."]
    total = f"{len(holes):,} holes, {lengths.sum():g} s in all"
    return [f"The recording has {total}, which are not scored; the longest is {longest}."]
