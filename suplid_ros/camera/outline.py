"""Where a vehicle's body lies, given what has stayed the same in its camera's upright view.

The body is everything under the bonnet's line, and any fitting that stands on that line or at the
frame's edge: a logo, an ornament, a mirror. Lengths are in pixels of a thumbnail 320 wide.
"""

from typing import NamedTuple

import cv2
import numpy as np

from suplid_ros.images.pixels import Pixels, widened
from suplid_ros.regions.components import Box, Mask

LOWER_BAND, OTHER_BANDS = 0.4, 0.2  # How far in from the bottom, and the other edges, it may reach.
AHEAD = 0.2, 0.8  # The part of the frame's width that the vehicle drives into.
OFTEN, MOSTLY = 0.3, 0.7  # Shares of the time.
FIXED = 0.6  # An edge of this steadiness is worth following.
OWN_SHARE = 0.7  # Of what lies under the line, this much must often be a vehicle or suspect.
SPILL = 8  # How far the model's classes and scores spill past a thing's true edge.
CLIMB = 0.25  # What each step up or down costs the line, against at most 1 - FIXED gained.
KEPT, RIM = 0.08, 0.2  # What it gains at least where it was, and on the model's outline.
LEAST_GAIN = 0.02  # For each column of the frame. Less, from fixed edges, is chance.
FIXED_SHARE = 0.4  # Of a fitting's edges, so many must be fixed.
MARGIN = 2


class History(NamedTuple):
    """Means over time, for each pixel."""

    steadiness: Pixels  # Near 1 on an edge that never moves, and 0 where there is none.
    edginess: Pixels  # Near 1 where there is always an edge, moving or not.
    free: Pixels  # The share of the time that it was free road,
    thing: Pixels  # a person, a vehicle or suspect,
    suspect: Pixels  # or suspect.


def body_under(line: Pixels, history: History) -> Mask:
    bonnet = widened(np.arange(len(history.thing))[::-1, None] < line, MARGIN)
    return bonnet | widened(_fittings(history, bonnet), MARGIN)


def bonnet_line(history: History, earlier: Pixels | None) -> Pixels:
    """For each column, the height of the best line from side to side. 0 is the frame's bottom.

    It gains on a fixed edge that has the scene above it. It gains nothing on an edge with more
    vehicle above it, so it does not climb on to the one ahead.
    """
    height, width = history.thing.shape
    band = max(1, int(LOWER_BAND * height))
    # Upside down from here on, so that a row's number is its height above the frame's bottom.
    steadiness, thing = history.steadiness[::-1][:band], history.thing[::-1]
    above = thing.take(range(SPILL, SPILL + band), 0, mode="clip")
    edges = steadiness - FIXED
    edges = np.where(above < MOSTLY, edges, np.minimum(edges, 0) / 4 - 0.01)
    # Where the edge is too faint to see, the line follows the model's own outline.
    just_above = history.free[::-1].take(range(MARGIN, MARGIN + band), 0, mode="clip")
    is_rim = (thing[:band] > 0.5) & (just_above > 0.5)
    gains = np.where(is_rim, np.maximum(edges, RIM), edges)
    if earlier is not None:  # A bonnet's edge fades for a while where it mirrors the road's grey.
        known = earlier, np.arange(width)
        gains[known] = np.maximum(gains[known], KEPT)
    own = np.cumsum(thing[:band] > OFTEN, 0)
    gains[own < OWN_SHARE * np.arange(band)[:, None]] = -np.inf
    gains[0] = 0
    heights = _best_line(gains)
    # The model's outline is not evidence enough to start from.
    evidence = edges[heights, np.arange(width)].clip(min=0)[heights > 0].sum()
    is_known = earlier is not None and earlier.any()
    return heights if is_known or evidence >= LEAST_GAIN * width else np.zeros_like(heights)


def _best_line(gains: Pixels) -> Pixels:
    """A row for each column, each within one of the last, with the highest sum of gains."""
    rows, columns = gains.shape
    totals = np.full((columns, rows + 2), -np.inf)  # Padded, so that every row has neighbours.
    totals[0, 1:-1] = gains[:, 0]
    for x in range(1, columns):
        last = totals[x - 1]
        reached = np.maximum(last[1:-1], np.maximum(last[:-2], last[2:]) - CLIMB)
        totals[x, 1:-1] = reached + gains[:, x]
    line = [int(totals[-1].argmax())]
    for last in totals[-2::-1]:
        down, level, up = last[line[-1] - 1 : line[-1] + 2]
        line.append(line[-1] + (0 if level >= max(down, up) - CLIMB else 1 if up > down else -1))
    return np.array(line[::-1]) - 1


def _fittings(history: History, bonnet: Mask) -> Mask:
    """Suspect things that hold still against the frame's edge or the bonnet.

    A vehicle ahead with its load, or a barrier alongside, reaches too far into the frame.
    """
    height, width = bonnet.shape
    across, down = round(OTHER_BANDS * width), round(OTHER_BANDS * height)
    middle = slice(down, height - round(LOWER_BAND * height)), slice(across, width - across)
    border = np.ones_like(bonnet)
    border[1:-1, 1:-1] = False
    footing = widened(bonnet | border, 2 * MARGIN)
    suspect = history.suspect > OFTEN
    things = (suspect | (history.thing > MOSTLY)) & ~bonnet
    _, labels = cv2.connectedComponents(things.view(np.uint8))
    found = np.zeros_like(bonnet)
    for label in np.setdiff1d(labels[footing & things], labels[middle]):
        whole = labels == label
        edges = whole & suspect & (history.edginess > FIXED)
        is_fixed = (history.steadiness[edges] > FIXED).sum() > FIXED_SHARE * edges.sum()
        if is_fixed and not _is_the_way_ahead(whole, history.free):
            found |= whole
    return found


def _is_the_way_ahead(thing: Mask, free: Pixels) -> bool:
    """Whether it stands before the vehicle with no road to be seen beyond it."""
    height, width = thing.shape
    ahead = slice(round(AHEAD[0] * width), round(AHEAD[1] * width))
    box = Box(*cv2.boundingRect(np.ascontiguousarray(thing[:, ahead]).view(np.uint8)))
    if box.y < height / 2:  # Which it also is when the box is empty.
        return False
    beyond = free[:, ahead][max(box.y - SPILL, 0) : box.y, box.window[1]]
    return bool(beyond.mean() < OFTEN)
