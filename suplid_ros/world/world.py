"""From each frame's measurements to objects that last."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from suplid_ros.settings.stream import StreamSettings
from suplid_ros.world.evidence import FLAGGED
from suplid_ros.world.kalman import Filters, Fixes, ellipses
from suplid_ros.world.matching import Matches, match
from suplid_ros.world.observing import UNKNOWN, Measurement, TrackedObject, Viewpoint, Visibility
from suplid_ros.world.track import Track

# Seconds unseen that end a track which is not remembered. One missed frame never does.
TENTATIVE_ABSENCE, REPORTED_ABSENCE = 0.3, 1.0
LONGEST_GAP = 3.0  # And however few frames came meanwhile.
PASSED = 4.0  # Metres behind the camera.
# Standard deviations. Speeds are along and across the way that the vehicle faces.
ANIMAL_SPEEDS, TRAFFIC_SPEEDS = (2.5, 2.5), (12.0, 3.0)
ACCELERATION, RELATIVE_ACCELERATION = 1.0, 4.0  # m/s^2, with odometry and without.
LEAST_SIGMA, BEARING_SIGMA = 0.1, 0.003  # Metres and radians.
# The filter is linear, so no range counts as vaguer than this share of itself.
VAGUEST = 0.25
# Errors of range last for about so many seconds, and so do not average out within that time.
ERROR_SECONDS = 2.0
OUTLINE_SIGMA = 0.15  # Of a thing's width, as its mask swells and shrinks.
# Errors of calibration make a standing thing seem to move, by these shares of our own speed.
FALSE_SPEEDS, LEAST_SPEED = (0.1, 0.015), 0.1
MOVING = 6.0  # Squared standard deviations by which a velocity must differ from 0.
# The filter must allow for a sudden start. A thing that has made none varies by this share of that.
STEADY = 0.12
DRIFT = 0.05  # What each metre that we drive adds to the range error of something unseen.


class Update(NamedTuple):
    objects: list[TrackedObject]  # The nearest first.
    ids: list[int | None]  # For each measurement that is flagged and has lasted long enough.


class World:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._filters = Filters()
        self._ids = itertools.count(1)
        self._last: Viewpoint | None = None

    def update(
        self, found: Sequence[Measurement], view: Viewpoint, settings: StreamSettings
    ) -> Update:
        period = self._predict(view)
        fixes = _fixes(found, view)
        matches = match(self._tracks, self._filters, found, fixes)
        self._correct(matches, found, fixes)
        owners = self._owners(matches, found, fixes, view)
        for track, each in zip(owners, found, strict=True):
            track.see(each, view.seconds)
            if not view.is_repeat or track.sightings == 1:
                track.evidence.add(each, period, view.is_driving)
        velocities = self._velocities(view, period)
        self._doubt_the_unseen(matches, view, period)
        velocities = self._forget(velocities, view, settings)
        # Frames this far apart cannot confirm each other. Waiting for that would hide everything.
        needed = 1 if LONGEST_GAP < period < math.inf else settings.persistence
        ids = [
            self._id_of(track) if each.strength >= FLAGGED and track.flagged >= needed else None
            for track, each in zip(owners, found, strict=True)
        ]
        return Update(self._report(velocities, view, settings.max_range, needed), ids)

    def _predict(self, view: Viewpoint) -> float:
        """Gives the seconds since the last frame, which are infinite if there is none."""
        last, self._last = self._last, view
        if last is None or view.is_cut or view.is_metric != last.is_metric:
            self._keep([False] * len(self._tracks))
            return math.inf
        period = view.seconds - last.seconds
        if period > LONGEST_GAP:
            self._keep([view.has_odometry and track.is_reported for track in self._tracks])
            self._filters.halt(slice(None))
        if view.has_odometry != last.has_odometry:  # Velocities now mean something else.
            self._filters.covariances[:, 2:, 2:] += TRAFFIC_SPEEDS[0] ** 2 * np.eye(2)
        acceleration = ACCELERATION if view.has_odometry else RELATIVE_ACCELERATION
        self._filters.predict(min(period, LONGEST_GAP), view.motion, acceleration)
        is_fresh: Any = np.array([not track.misses for track in self._tracks])
        ranges: Any = np.abs(self._filters.positions)
        sigmas = np.minimum(_range_sigma(ranges, view), VAGUEST * ranges)
        self._filters.loosen_ranges(is_fresh * sigmas * min(period / ERROR_SECONDS, 1) ** 0.5)
        turn, drift = view.motion.heading, DRIFT * abs(view.motion.position)
        for track in self._tracks:
            track.misses += 1
            track.turn /= turn
            track.range_error += drift
        return period

    def _correct(self, matches: Matches, found: Sequence[Measurement], fixes: Fixes) -> None:
        rows, columns, _ = matches
        if not rows:
            return
        chosen = np.array(columns)
        own = Fixes(*(part[chosen] for part in fixes))
        # A foot that is out of sight is at most this far off, and that is all that is known.
        for index, column in enumerate(columns):
            if found[column].is_cut:
                expected = abs(self._filters.positions[rows[index]])
                own.places[index] *= min(max(expected / abs(own.places[index]), 0.01), 1)
        self._filters.correct(np.array(rows), own)

    def _owners(
        self, matches: Matches, found: Sequence[Measurement], fixes: Fixes, view: Viewpoint
    ) -> list[Track]:
        """Each measurement's track, which is a new one if it matched none."""
        rows = dict(zip(matches.measurements, matches.tracks, strict=True))
        if new := [index for index in range(len(found)) if index not in rows]:
            rows |= zip(new, itertools.count(len(self._tracks)), strict=False)
            self._tracks += [Track.of(found[index], view.seconds) for index in new]
            is_slow = [
                view.has_odometry and found[i].class_name in (UNKNOWN, "person") for i in new
            ]
            speeds = np.array([ANIMAL_SPEEDS if slow else TRAFFIC_SPEEDS for slow in is_slow])
            self._filters.add(
                Fixes(*(part[new] for part in fixes)), ellipses(1 / view.mount.heading, *speeds.T)
            )
        return [self._tracks[rows[index]] for index in range(len(found))]

    def _velocities(self, view: Viewpoint, period: float) -> list[complex]:
        """In the vehicle's axes. A part that cannot be told from 0 is 0."""
        speed = abs(view.motion.position) / period if period else 0.0
        doubt = np.square(LEAST_SPEED + speed * np.array(FALSE_SPEEDS))
        variances = STEADY * self._filters.speed_variances(1 / view.mount.heading) + doubt
        parts: Any = (view.mount.heading * self._filters.velocities).view(float).reshape(-1, 2)
        is_told = parts * parts > MOVING * variances
        return list(np.where(is_told, parts, 0.0).view(complex)[:, 0].tolist())

    def _doubt_the_unseen(self, matches: Matches, view: Viewpoint, period: float) -> None:
        rows = [row for row, track in enumerate(self._tracks) if track.misses]
        if not rows or view.is_repeat:
            return
        unseen = [self._tracks[row] for row in rows]
        errors, heights = [t.range_error for t in unseen], [t.height for t in unseen]
        places = view.visibility(self._filters.positions[rows], errors, heights)
        for row, track, place in zip(rows, unseen, places, strict=True):
            if place == Visibility.FREE or matches.shadowed[row]:
                track.evidence.subtract(period)

    def _forget(
        self, velocities: list[complex], view: Viewpoint, settings: StreamSettings
    ) -> list[complex]:
        """Drops the tracks that are over, and gives the velocities of the rest."""
        kept, standing = [], []
        places = self._filters.positions.tolist()
        for row, (track, place) in enumerate(zip(self._tracks, places, strict=True)):
            if not track.misses:
                kept.append(True)
                continue
            unseen, is_real = view.seconds - track.seen_at, track.evidence.is_confirmed
            patience = REPORTED_ABSENCE if is_real else TENTATIVE_ABSENCE
            is_recent = unseen < patience or (track.misses == 1 and unseen <= LONGEST_GAP)
            # Of a vehicle that was only glimpsed, nobody can say that it stands.
            is_settled = track.class_name == UNKNOWN or track.sightings > 2
            if is_real and is_settled and view.has_odometry and not velocities[row]:
                standing.append(row)
                is_recent |= unseen < settings.memory
            is_gone = (track.is_reported and not is_real) or place.real < -PASSED
            kept.append(is_recent and not is_gone)
        if standing:
            self._filters.halt(standing)
        self._keep(kept)
        return list(itertools.compress(velocities, kept))

    def _keep(self, kept: list[bool]) -> None:
        if not all(kept):
            self._tracks = list(itertools.compress(self._tracks, kept))
            self._filters.keep(kept)

    def _id_of(self, track: Track) -> int:
        track.id = track.id or next(self._ids)
        return track.id

    def _report(
        self, velocities: list[complex], view: Viewpoint, max_range: float, needed: int
    ) -> list[TrackedObject]:
        objects = []
        places = self._filters.positions.tolist()
        for track, place, velocity in zip(self._tracks, places, velocities, strict=True):
            distance = abs(place)
            if not track.misses:
                error = 2 * _range_sigma(distance, view)
                track.range_error = error if track.has_foot else max(error, distance)
            # One that is reported already does not flicker at the limit of range.
            limit = max_range + track.is_reported * track.range_error
            track.is_reported = (
                track.evidence.is_confirmed
                and (track.is_reported or track.sightings >= needed)
                and (distance <= limit or not view.is_metric)
            )
            if track.is_reported:
                self._id_of(track)
                objects.append((distance, _object(track, place, velocity, view)))
        return [each for _, each in sorted(objects, key=lambda pair: pair[0])]


def _range_sigma(distance: Any, view: Viewpoint) -> Any:
    return LEAST_SIGMA + distance * distance * view.inverse_range_sigma


def _fixes(found: Sequence[Measurement], view: Viewpoint) -> Fixes:
    places = np.array([each.position for each in found], complex)
    ranges: Any = np.abs(places)
    slack: Any = OUTLINE_SIGMA * np.array([each.width for each in found])
    unknown: Any = np.array([each.is_cut for each in found]) * ranges / 2
    along = np.minimum(_range_sigma(ranges, view), VAGUEST * ranges) + slack + unknown
    return Fixes(places, along, LEAST_SIGMA / 2 + BEARING_SIGMA * ranges + slack)


def _object(track: Track, place: complex, velocity: complex, view: Viewpoint) -> TrackedObject:
    last, seen, mount = track.last, not track.misses, view.mount
    box, confidence = last.box if seen else None, track.evidence.confidence
    if not view.is_metric:
        return TrackedObject(track.id, track.class_name, seen, confidence, box, last.strength)
    spot = mount.of(place)
    outline = None if last.outline is None else spot + mount.heading * track.turn * last.outline
    return TrackedObject(
        track.id, track.class_name, seen, confidence, box, last.strength,
        abs(place), track.range_error, spot.real, spot.imag, track.width, track.height,
        velocity.real, velocity.imag, outline,
    )  # fmt: skip
