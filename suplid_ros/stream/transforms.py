"""The tree of tf frames. It needs no ROS, so a bag is read by the same rules as a live robot."""

import bisect
import math
import threading
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from suplid_ros.base.stamps import SECOND, nanoseconds
from suplid_ros.stream.lens import Points

HISTORY = 10 * SECOND  # As tf2 keeps.
MOST_SAMPLES = 10_000  # Of one link, whatever its stamps say.


@dataclass(frozen=True)
class Pose:
    """Takes a point p of one frame to rotation @ p + translation in another."""

    rotation: Points
    translation: Points

    def then(self, outer: "Pose") -> "Pose":
        return Pose(
            outer.rotation @ self.rotation, outer.rotation @ self.translation + outer.translation
        )

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.translation)


class Sample(NamedTuple):
    stamp: int
    translation: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]  # x, y, z, w


class Link(NamedTuple):
    """A frame's place in its parent, over time."""

    parent: str
    samples: deque[Sample]


class TransformTree:
    """One thread may add while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, Link] = {}  # By child frame.
        self._lock = threading.Lock()

    def add(self, stamped: Any, static: bool) -> None:
        """Take in a geometry_msgs TransformStamped. An invalid one is passed over, as in tf2."""
        t, q = stamped.transform.translation, stamped.transform.rotation
        sample = Sample(nanoseconds(stamped.header.stamp), (t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
        if not (math.isfinite(t.x + t.y + t.z) and abs(math.hypot(*sample.quaternion) - 1) < 0.01):
            return
        parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
        with self._lock:
            link = self._links.get(child)
            # A stamp that goes back is a bag's next loop, which the history no longer describes.
            if not link or static or link.parent != parent or sample.stamp < link.samples[-1].stamp:
                link = self._links[child] = Link(parent, deque(maxlen=MOST_SAMPLES))
            link.samples.append(sample)
            while link.samples[0].stamp < sample.stamp - HISTORY:
                link.samples.popleft()

    def pose(self, frame: str, within: str, stamp: int) -> Pose | None:
        """Where `frame` is in the frame `within`, or None if nothing links the two."""
        with self._lock:
            ours, theirs = (self._ancestry(name.lstrip("/")) for name in (frame, within))
            shared = next((name for name in ours if name in theirs), None)
            if shared is None:
                return None
            up, down = (
                self._climb(names[: names.index(shared)], stamp) for names in (ours, theirs)
            )
        return up.then(down.inverse())

    def _ancestry(self, frame: str) -> list[str]:
        names = [frame]
        while (link := self._links.get(names[-1])) and link.parent not in names:
            names.append(link.parent)
        return names

    def _climb(self, children: list[str], stamp: int) -> Pose:
        pose = Pose(np.eye(3), np.zeros(3))
        for child in children:
            pose = pose.then(_interpolated(self._links[child].samples, stamp))
        return pose


def _interpolated(samples: deque[Sample], stamp: int) -> Pose:
    """A moving mount's transforms may trail the frame. The nearest one then serves."""
    after = bisect.bisect(samples, stamp, key=lambda sample: sample.stamp)
    a, b = samples[max(after - 1, 0)], samples[min(after, len(samples) - 1)]
    share = (stamp - a.stamp) / (b.stamp - a.stamp) if b.stamp > a.stamp else 0.0
    start, end = _matrix(*a.quaternion), _matrix(*b.quaternion)
    # That share of the turn from one to the other, about the same axis.
    turn = cv2.Rodrigues(share * cv2.Rodrigues(start.T @ end)[0])[0]
    translation = (1 - share) * np.array(a.translation) + share * np.array(b.translation)
    return Pose(start @ turn, translation)


def _matrix(x: float, y: float, z: float, w: float) -> Points:
    """R = I + 2 (w V + V V) / |q|^2, where V is the cross-product matrix of (x, y, z)."""
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)
