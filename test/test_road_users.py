"""People and vehicles in a drawn map of classes."""

import numpy as np

from suplid_ros.regions.road_users import road_users

NAMES = "road", "car", "person", "truck"


def found(*things):
    classes = np.zeros((180, 320), np.uint8)
    for name, (x, y, width, height) in things:
        classes[y : y + height, x : x + width] = NAMES.index(name)
    return [(user.class_name, user.box) for user in road_users(classes, classes > 0, NAMES)]


def test_each_has_its_class_and_box_and_the_nearest_is_first():
    near, far = ("truck", (200, 60, 70, 80)), ("car", (100, 90, 20, 15))
    assert found(far, near, ("car", (5, 5, 3, 3))) == [near, far]


def test_a_person_is_kept_apart_from_the_car_behind():
    person = "person", (95, 85, 10, 45)
    assert found(("car", (100, 90, 40, 30)), person) == [person, ("car", (105, 90, 35, 30))]


def test_cars_that_overlap_are_parted_but_a_cars_wheels_are_not():
    near, far = ("car", (100, 90, 60, 45)), ("car", (160, 90, 25, 20))
    assert found(near, far) == [near, far]
    assert found(near, ("road", (112, 128, 36, 7))) == [near]


def test_our_own_bonnet_is_no_vehicle_and_joins_none():
    bonnet = "car", (0, 160, 320, 20)
    assert found(bonnet) == []
    assert found(bonnet, ("car", (0, 80, 30, 80))) == [("car", (0, 80, 30, 100))]
    assert found(bonnet, ("car", (120, 130, 80, 30))) == [("car", (120, 130, 80, 50))]
    assert found(("truck", (0, 20, 320, 160))) == [("truck", (0, 20, 320, 160))]
