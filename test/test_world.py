"""Objects on the ground, from measurements that a few lines of geometry give."""

import cmath
import gc
import math
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros.geometry.planar import PlanarPose
from suplid_ros.settings.stream import StreamSettings
from suplid_ros.world.kalman import Filters, Fixes
from suplid_ros.world.observing import Measurement, Viewpoint, Visibility
from suplid_ros.world.world import World

EDGE = 4.0  # Metres. Nearer ground is under the picture.
SIGMA = 0.003  # Of 1 / range.
RATES = [2, 5, 10, 30]


@dataclass
class Thing:
    place: complex
    velocity: complex = 0j
    strength: float = 1.5
    name: str = "unknown"
    on_road: bool = True
    size: float = 0.5

    def at(self, seconds):
        return self.place + self.velocity * seconds


class Drive:
    """A camera that goes along an arc, and is told where things are in its view."""

    def __init__(self, rate=10, speed=10.0, turning=0.0, odometry=True, noise=0.0, **settings):
        self.world, self.settings = World(), StreamSettings(**settings)
        self.rate, self.speed, self.turning, self.odometry = rate, speed, turning, odometry
        self.noise, self.rng = noise, np.random.default_rng(0)
        self.seconds, self.camera, self.is_covered = 0.0, PlanarPose(), False

    def step(self, *things, period=None, **view):
        period = period or 1 / self.rate
        turn = cmath.rect(1, self.turning * period)
        motion = PlanarPose(self.speed * period * turn**0.5, turn)
        self.seconds, self.camera = self.seconds + period, motion.then(self.camera)
        found = [self.measured(each) for each in things if self.from_here(each).real > EDGE]
        told = motion if self.odometry else PlanarPose(0j, turn)
        view = {"is_driving": self.speed > 0} | view
        viewpoint = Viewpoint(self.seconds, SIGMA, self.visibility, told, self.odometry, **view)
        return self.world.update(found, viewpoint, self.settings).objects

    def run(self, seconds, *things):
        return [self.step(*things) for _ in range(round(seconds * self.rate))]

    def from_here(self, thing):
        return self.camera.inverse().of(thing.at(self.seconds))

    def measured(self, thing):
        place, (along, across) = self.from_here(thing), self.noise * self.rng.normal(size=2)
        place *= cmath.rect(1 / (1 + along * SIGMA * abs(place)), 0.002 * across)
        outline, box = np.array([-0.25j, 0.25j]), (0, 0, 9, 9)
        kind = thing.strength, thing.name, thing.on_road
        return Measurement(place, thing.size, thing.size, *kind, False, outline, box)

    def visibility(self, places, errors, heights):
        is_hidden = (places.real <= EDGE) | self.is_covered
        return np.where(is_hidden, Visibility.HIDDEN, Visibility.FREE).tolist()


def ids(frames):
    return [[each.id for each in objects] for objects in frames]


@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize("rate", RATES)
def test_an_approach_is_one_object_in_every_frame(rate, odometry):
    drive, thing = Drive(rate, odometry=odometry, noise=0.5), Thing(45 + 1j)
    for _ in range(4 * rate):
        (found,) = drive.step(thing)
        assert (found.id, found.class_name, found.seen) == (1, "unknown", True)
        assert abs(found.range - abs(drive.from_here(thing))) < found.range_error
    # Over the ground it stands. With no odometry, it comes at us.
    assert complex(found.vx, found.vy) == pytest.approx(0 if odometry else -10, abs=2.5)


def test_the_error_grows_with_the_square_of_the_range():
    near, middle, far = Drive(speed=0).step(Thing(40 - 9j), Thing(10), Thing(20j + 9))
    assert near.range < middle.range < far.range
    for each in (near, middle, far):
        assert each.range_error == pytest.approx(2 * (0.1 + SIGMA * each.range**2))


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("speed", [1.0, -1.5, 4.0])
def test_a_crossing_thing_keeps_its_id_and_gets_its_speed(rate, speed):
    frames = Drive(rate, noise=0.5).run(3, Thing(42 - 2j * speed, 1j * speed))
    assert ids(frames) == [[1]] * 3 * rate
    for (found,) in frames[2 * rate :]:
        assert found.vy == pytest.approx(speed, rel=0.25)


@given(st.floats(-0.3, 0.3), st.floats(-3, 3), st.sampled_from(RATES))
def test_a_standing_thing_stays_put_on_a_bend(turning, left, rate):
    drive, thing = Drive(rate, 5, turning), Thing(complex(25, left))
    for _ in range(3 * rate):
        (found,) = drive.step(thing)
        assert complex(found.x, found.y) == pytest.approx(drive.from_here(thing), abs=1e-6)
        assert (found.id, found.vx, found.vy) == (1, 0, 0)


def test_places_and_velocities_are_in_the_vehicles_frame():
    drive, left_camera = Drive(speed=0), PlanarPose(1 + 0.5j, 1j)
    for _ in range(30):
        (found,) = drive.step(Thing(16, -2), mount=left_camera)
    assert (found.x, found.y, found.range) == pytest.approx((1, 10.5, 10), abs=0.1)
    assert (found.vx, found.vy) == pytest.approx((0, -2), abs=0.2)
    np.testing.assert_allclose(found.outline, [1.25 + 10.5j, 0.75 + 10.5j], atol=0.1)


@pytest.mark.parametrize("rate", RATES)
def test_two_things_that_pass_each_other_keep_their_ids(rate):
    frames = Drive(rate, 0).run(4, Thing(12 - 3j, 1.5j), Thing(15 + 3j, -1.5j))
    assert ids(frames) == [[1, 2]] * 4 * rate


@pytest.mark.parametrize("rate", RATES)
def test_a_weak_peak_that_comes_nearer_is_reported_in_time_and_then_without_a_gap(rate):
    frames = Drive(rate).run(4.5, Thing(50, strength=0.92))
    first = next(number for number, objects in enumerate(frames) if objects)
    assert 25 <= frames[first][0].range < 45
    assert ids(frames[first:]) == [[1]] * (len(frames) - first)
    assert 0.5 <= frames[first][0].confidence < frames[-1][0].confidence < 1


@pytest.mark.parametrize("odometry", [True, False])
@pytest.mark.parametrize("rate", RATES)
def test_a_weak_smear_that_keeps_its_place_in_the_picture_is_never_reported(rate, odometry):
    drive = Drive(rate, odometry=odometry, noise=0.5)
    assert not any(drive.run(20, Thing(15, drive.speed, strength=0.95)))


@pytest.mark.parametrize("rate", RATES)
def test_a_strong_find_is_reported_at_once_and_dropped_when_its_place_is_seen_free(rate):
    drive = Drive(rate, 0)
    assert ids(drive.run(3, Thing(30))) == [[1]] * 3 * rate
    assert not drive.step()[0].seen  # One miss is no proof.
    assert drive.run(1.5)[-1] == []


def test_a_find_just_over_the_threshold_waits_for_a_second_frame_only_if_it_is_far():
    for ahead, expected in ((40, [[], [1]]), (9, [[1], [1]])):
        (drive := Drive(speed=0)).step()
        assert ids(drive.run(0.2, Thing(ahead, strength=1.05))) == expected


def test_a_speck_just_over_the_threshold_must_come_nearer_unless_we_stand():
    def frames(speed, velocity):
        (drive := Drive(speed=speed)).step()
        return ids(drive.run(0.4, Thing(9.9, velocity, strength=1.1, size=0.15)))

    assert frames(10, 10) == [[]] * 4
    assert frames(10, 0) == [[], [], [1], [1]]
    assert frames(0, 0) == [[1]] * 4


def test_a_sliver_at_the_pictures_side_counts_only_if_it_is_strong():
    for strength, count in ((1.3, 0), (1.6, 1)):
        found, world = [Measurement(9 + 5j, 0.2, 1, strength, is_sliver=True)], World()
        views = (Viewpoint(index / 10, SIGMA, None) for index in range(9))
        assert {len(world.update(found, at, StreamSettings()).objects) for at in views} == {count}


def test_a_sliver_of_a_car_that_leaves_the_picture_is_still_a_car():
    world, car = World(), Measurement(9 + 5j, 1, 1, 1.0, "car")
    for index, found in enumerate([car, car._replace(class_name="unknown", strength=1.3)]):
        view = Viewpoint(index / 10, SIGMA, None)
        (each,) = world.update(
            [found._replace(is_sliver=index > 0)], view, StreamSettings()
        ).objects
        assert each.class_name == "car"


def test_a_find_at_the_horizon_is_not_taken_for_a_near_thing_on_its_bearing():
    drive = Drive(speed=0)
    drive.run(1, Thing(18))
    assert [(each.id, each.seen) for each in drive.step(Thing(100, strength=0.8))] == [(1, False)]


def test_weak_peaks_do_not_make_a_person_unknown():
    drive = Drive(speed=0)
    drive.run(0.2, Thing(30, strength=1, name="person"))
    assert drive.run(2, Thing(30, strength=0.8))[-1][0].class_name == "person"


def test_a_weak_peak_gains_nothing_if_it_is_flat_or_while_we_stand():
    assert not any(Drive().run(2, Thing(25, strength=0.95, size=0.05)))
    assert not any(Drive(speed=0).run(5, Thing(30, -4, strength=0.95)))


def test_what_is_off_the_road_is_no_object_until_it_steps_on():
    drive, deer = Drive(speed=0), Thing(20 + 5j, -1j, on_road=False)
    assert not any(drive.run(2, deer))
    deer.on_road = True
    assert drive.step(deer)[0].vy == pytest.approx(-1, rel=0.25)


@pytest.mark.parametrize("rate", RATES)
def test_persistence_is_a_floor_in_frames_at_any_rate(rate):
    assert ids(Drive(rate, persistence=3).run(2, Thing(30)))[:4] == [[], [], [1], [1]]


def test_frames_too_far_apart_to_confirm_each_other_do_not_hide_everything():
    drive = Drive(speed=0, odometry=False, persistence=3)
    assert ids([drive.step(Thing(20), period=9) for _ in range(3)]) == [[], [1], [2]]


def test_a_repeated_frame_is_no_evidence_either_way():
    drive, marginal = Drive(speed=0), Thing(40, strength=1.05)
    drive.step()
    assert not any(drive.step(marginal, is_repeat=number > 0) for number in range(9))
    assert drive.step(marginal)
    assert all(drive.step(is_repeat=True) for _ in range(9))


@pytest.mark.parametrize("rate", RATES)
def test_a_thing_under_the_pictures_edge_is_remembered_until_it_is_passed(rate):
    drive, thing = Drive(rate, 2), Thing(12 + 0.5j)
    while drive.from_here(thing).real > -3:
        (found,) = drive.step(thing)
        assert found.seen == (found.box is not None) == (drive.from_here(thing).real > EDGE)
        assert complex(found.x, found.y) == pytest.approx(drive.from_here(thing), abs=0.01)
    assert drive.run(1, thing)[-1] == []


def test_memory_ends_with_age_and_needs_odometry_and_a_thing_that_stands():
    def lasts(velocity=0j, **options):
        drive = Drive(speed=0, **options)
        drive.run(2, Thing(10, velocity))
        drive.is_covered = True
        return sum(map(len, drive.run(70))) / drive.rate

    assert lasts() == pytest.approx(60, abs=0.2)
    assert lasts(memory=5) == pytest.approx(5, abs=0.2)
    assert lasts(odometry=False) == pytest.approx(1, abs=0.2)
    assert lasts(2j) == pytest.approx(1, abs=0.2)


def test_what_comes_back_into_view_has_its_old_id_and_what_left_meanwhile_is_dropped():
    drive, stays, leaves = Drive(speed=0), Thing(10), Thing(14 + 3j)
    drive.run(2, stays, leaves)
    drive.is_covered = True
    assert ids(drive.run(20))[-1] == [1, 2]
    drive.is_covered = False
    assert ids(drive.run(2, stays))[-1] == [1]


@pytest.mark.parametrize("strength", [0.8, 1.5])
def test_a_speck_further_on_does_not_take_over_what_is_remembered(strength):
    drive = Drive(2, 4)
    drive.run(1.5, Thing(9, size=2))
    kept, *_ = drive.step(Thing(13, strength=strength, size=0.2))
    assert (kept.id, kept.seen, kept.x) == (1, False, pytest.approx(1))


def test_a_cut_forgets_all_and_never_reuses_an_id():
    drive = Drive(speed=0)
    assert ids([drive.step(Thing(10), is_cut=cut) for cut in (0, 0, 1, 0)]) == [[1], [1], [2], [2]]


def test_a_far_animal_that_is_taken_for_a_person_stays_one_object():
    drive = Drive()
    frames = drive.run(1, Thing(40, strength=1, name="person")) + drive.run(1, Thing(40))
    assert ids(frames) == [[1]] * 20
    assert [frames[at][0].class_name for at in (9, 10)] == ["person", "unknown"]


def test_nothing_is_reported_beyond_max_range_and_no_metres_without_geometry():
    assert Drive(speed=0, max_range=30).step(Thing(35)) == []
    (found,) = Drive(speed=0, odometry=False).step(Thing(70), is_metric=False)
    assert (found.id, found.box, found.range, found.x, found.vx) == (1, (0, 0, 9, 9), *[None] * 3)


def test_memory_stays_flat_over_an_hour():
    drive, sizes = Drive(1, 10), []
    for minute in range(60):
        if minute == 50:
            tracemalloc.start()
        for _ in range(60):  # A new thing every 20 m.
            ahead = 20 * (drive.camera.position.real // 20)
            objects = drive.step(*(Thing(ahead + 20 * n + 2j) for n in (1, 2)))
        gc.collect() if minute in (51, 59) else None
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert len(objects) <= 4 < 1700 < objects[-1].id
    assert sizes[59] - sizes[51] < 20_000


@given(st.integers(0, 999))
def test_a_filter_step_matches_the_textbook(seed):
    rng = np.random.default_rng(seed)
    root, state = rng.normal(size=(4, 4)), rng.normal(size=4) + np.array([20, 0, 0, 0])
    place, along, across = complex(*rng.normal((20, 0), 3)), *rng.uniform(0.1, 2, 2)
    filters = Filters()
    filters.states, filters.covariances = state[None].copy(), (prior := root @ root.T)[None].copy()
    cos, sin = math.cos(cmath.phase(place)), math.sin(cmath.phase(place))
    turn, picks = np.array([[cos, -sin], [sin, cos]]), np.eye(2, 4)
    spread = picks @ prior @ picks.T + turn @ np.diag([along**2, across**2]) @ turn.T
    miss, gain = (place.real, place.imag) - state[:2], prior @ picks.T @ np.linalg.inv(spread)

    fixes = Fixes(np.array([place]), np.array([along]), np.array([across]))
    assert filters.surprise(fixes)[0].item() == pytest.approx(miss @ np.linalg.solve(spread, miss))
    filters.correct([0], fixes)
    np.testing.assert_allclose(filters.states[0], state + gain @ miss, atol=1e-9)
    np.testing.assert_allclose(filters.covariances[0], prior - gain @ picks @ prior, atol=1e-9)


@given(st.integers(0, 999), st.booleans())
def test_any_clutter_gives_finite_objects_with_distinct_ids(seed, odometry):
    rng, drive = np.random.default_rng(seed), Drive(odometry=odometry, turning=0.2)
    for period in rng.choice([1e-6, 0.03, 0.5, 9], 12):
        rows = rng.uniform((0, -9, 0.7), (99, 9, 2), (rng.integers(8), 3))
        things = [Thing(drive.camera.of(complex(x, y)), 0j, strength) for x, y, strength in rows]
        objects = drive.step(*things, period=period)
        assert len({each.id for each in objects}) == len(objects)
        assert all(np.isfinite(each[6:14]).all() for each in objects)
