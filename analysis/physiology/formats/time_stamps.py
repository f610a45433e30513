"""When samples were really taken, from time stamps that jitter or are rounded."""

from itertools import pairwise

import numpy as np

from feargen.analysis.physiology.recording import parts

_BLOCK_S = 1.0
_LEAST_JUMP_S = 0.002
_BLOCKS_A_KNOT = 10


def steady(stamps_s: np.ndarray) -> float:
    """Smooth the stamps in place, keeping the gaps where samples were dropped. Returns the real rate.

    A device samples steadily, so a lasting step in how far the stamps lag behind the count is a gap.
    """
    block = max(int(_BLOCK_S / _usual_step_s(stamps_s)), 1)
    edges = [0, *_gaps(stamps_s, block), len(stamps_s)]
    for start, end in pairwise(edges):
        _smooth(stamps_s[start:end], block * _BLOCKS_A_KNOT)
    start, end = max(pairwise(edges), key=lambda piece: piece[1] - piece[0])
    return float((end - 1 - start) / (stamps_s[end - 1] - stamps_s[start]))


def _usual_step_s(stamps_s: np.ndarray) -> float:
    stride = min(max(len(stamps_s) // 20, 1), 1000)
    step_s = float(np.median(np.diff(stamps_s[::stride]))) / stride
    if not step_s > 0:
        raise ValueError("its times do not rise")
    return step_s


def _gaps(stamps_s: np.ndarray, block: int) -> list[int]:
    """The first sample after each gap."""
    middles_s = _block_medians(stamps_s, block)
    if len(middles_s) < 3:
        return []
    steps_s = np.diff(middles_s)
    surplus_s = np.abs(steps_s - np.median(steps_s))
    gaps = set()
    for index in np.flatnonzero(surplus_s > max(_LEAST_JUMP_S, 10 * np.median(surplus_s))):
        around_s = stamps_s[index * block : (index + 2) * block]
        gaps.add(int(index * block + np.abs(np.diff(around_s)).argmax() + 1))
    return sorted(gaps)


def _smooth(stamps_s: np.ndarray, block: int) -> None:
    if len(stamps_s) < 2:
        return
    block = min(block, len(stamps_s) // 2)
    knots_s = stamps_s[: len(stamps_s) // block * block].reshape(-1, block).mean(axis=1)
    knots = np.arange(len(knots_s)) * block + (block - 1) / 2
    # The first and last slopes carry on to the ends.
    before_s = knots_s[0] - (knots_s[1] - knots_s[0]) * 2
    after_s = knots_s[-1] + (knots_s[-1] - knots_s[-2]) * 2
    knots = np.r_[knots[0] - 2 * block, knots, knots[-1] + 2 * block]
    for part in parts(len(stamps_s)):
        stamps_s[part] = np.interp(np.arange(part.start, part.stop), knots, np.r_[before_s, knots_s, after_s])


def _block_medians(values: np.ndarray, block: int) -> np.ndarray:
    return np.median(values[: len(values) // block * block].reshape(-1, block), axis=1)
