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
from suplid_ros.geometry.lens import Points

HISTORY = 10 * SECOND  # As tf2 keeps.
MOST_SAMPLES = 10_000  # Of one link, whatever its stamps say.


@dataclass(frozen=True)
class Pose:
    """Takes a point p of one frame to rotation @ p + translation in another."""

    rotation: Points
    translation: Points

    @staticmethod
    def planar(x: float, y: float, yaw: float = 0.0) -> "Pose":
        """On the ground, in metres and radians."""
        cos, sin = math.cos(yaw), math.sin(yaw)
        return Pose(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1.0]]), np.array([x, y, 0.0]))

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
    static: bool


class TransformTree:
    """One thread may add while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, Link] = {}  # By child frame.
        self._lock = threading.Lock()

    def add(self, stamped: Any, static: bool) -> None:
        """Take in a geometry_msgs TransformStamped. An invalid one is passed over, as in tf2."""
        parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
        pose = stamped.transform
        self.add_link(parent, child, stamped.header, pose.translation, pose.rotation, static)

    def add_link(
        self, parent: str, child: str, header: Any, t: Any, q: Any, static: bool = False
    ) -> None:
        """From a message's header, translation and quaternion."""
        sample = Sample(nanoseconds(header.stamp), (t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
        if not (math.isfinite(t.x + t.y + t.z) and abs(math.hypot(*sample.quaternion) - 1) < 0.01):
            return
        with self._lock:
            link = self._links.get(child)
            # A stamp that goes back is a bag's next loop, which the history no longer describes.
            if not link or static or link.parent != parent or sample.stamp < link.samples[-1].stamp:
                link = self._links[child] = Link(parent, deque(maxlen=MOST_SAMPLES), static)
            link.samples.append(sample)
            while link.samples[0].stamp < sample.stamp - HISTORY:
                link.samples.popleft()

    def pose(self, frame: str, within: str, stamp: int, lag: int | None = None) -> Pose | None:
        """Where `frame` is in the frame `within`, or None if nothing links the two.

        With a `lag`, a moving link is carried on past its last sample for so long, and no longer.
        """
        with self._lock:
            ours, theirs = (self._ancestry(name.lstrip("/")) for name in (frame, within))
            shared = next((name for name in ours if name in theirs), None)
            if shared is None:
                return None
            paths = [names[: names.index(shared)] for names in (ours, theirs)]
            links = [self._links[child] for path in paths for child in path]
            if lag is not None and not all(_is_current(link, stamp, lag) for link in links):
                return None
            up, down = (self._climb(path, stamp, lag is not None) for path in paths)
        return up.then(down.inverse())

    def _ancestry(self, frame: str) -> list[str]:
        names = [frame]
        while (link := self._links.get(names[-1])) and link.parent not in names:
            names.append(link.parent)
        return names

    def _climb(self, children: list[str], stamp: int, onward: bool) -> Pose:
        pose = Pose(np.eye(3), np.zeros(3))
        for child in children:
            pose = pose.then(_interpolated(self._links[child].samples, stamp, onward))
        return pose


def _is_current(link: Link, stamp: int, lag: int) -> bool:
    return link.static or link.samples[0].stamp - lag <= stamp <= link.samples[-1].stamp + lag


def _interpolated(samples: deque[Sample], stamp: int, onward: bool) -> Pose:
    """Transforms may trail the frame. The last one then serves, or goes `onward` as it went."""
    if len(samples) == 1:
        return Pose(_matrix(*samples[0].quaternion), np.array(samples[0].translation))
    after = bisect.bisect(samples, stamp, key=lambda sample: sample.stamp)
    a, b = samples[max(after - 1, 0)], samples[min(after, len(samples) - 1)]
    if onward and after == len(samples):
        # From a sample as far back as we go on, so that noise is not magnified.
        back = bisect.bisect(samples, 2 * b.stamp - stamp, key=lambda sample: sample.stamp)
        a = samples[min(max(back - 1, 0), len(samples) - 2)]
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
