"""Frames that show nothing, frames that have frozen, and frames of 10 to 16 bits."""

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suplid_ros import BadFrame, Frame
from suplid_ros.camera.intake import Intake
from suplid_ros.images.codecs import read_photo
from suplid_ros.images.depth import BitDepth
from suplid_ros.images.quality import ImageQuality
from suplid_ros.monitor.recorded import accepted_frames
from suplid_ros.recordings.opening import open_recording
from suplid_ros.settings.stream import StreamSettings

from making import SECOND, blind_frames, camera, horse, noisy, write_bag


@pytest.mark.parametrize(("rgb", "cause"), blind_frames(), ids=lambda case: str(case)[:11])
def test_a_frame_that_shows_nothing_is_refused_with_its_cause(rgb, cause):
    for width in (448, 1792):
        frame = cv2.resize(rgb, (width, width * 9 // 16), interpolation=cv2.INTER_NEAREST)
        with pytest.raises(BadFrame, match=cause):
            Intake().accept(Frame(frame, 0), StreamSettings())


def test_the_result_tells_api_users(detector):
    rgb = horse(width=96)[0]
    assert detector.detect(rgb).blind == ""
    assert "too dark" in detector.detect(0 * rgb).blind


@given(st.floats(0.25, 1), st.floats(0, 1), st.integers(0, 4), st.sampled_from([64, 448, 896]))
def test_dusk_and_haze_only_lower_the_contrast_and_are_scored(contrast, haze, sigma, width):
    rgb = horse(width=width)[0] * contrast + haze * 200 * (1 - contrast)
    assert ImageQuality(noisy(rgb, 0, sigma * contrast)).problem == ""


def test_glare_and_mud_are_blind_areas_of_a_frame_that_is_scored():
    rgb = horse(width=320)[0].copy()
    rgb[120:150, 20:50], rgb[100:170, 220:300] = 255, 70
    quality = ImageQuality(rgb)
    assert quality.problem == ""
    assert quality.blind[123:147, 23:47].all()
    assert quality.blind[103:167, 223:297].all()
    assert not quality.blind[95:, 60:210].any()


def test_a_cut_is_not_lost_with_a_frame_that_is_refused():
    intake, settings, rgb = Intake(), StreamSettings(frozen_after=0), horse()[0]
    assert intake.accept(Frame(rgb, 0), settings).is_cut
    assert not intake.accept(Frame(rgb, 1), settings).is_cut
    with pytest.raises(BadFrame):
        intake.accept(Frame(0 * rgb, 2, is_cut=True), settings)
    after = intake.accept(Frame(rgb, 3), settings)
    assert (after.is_cut, after.time) == (True, 3)


def refusals(frames, **settings):
    """Of frames at 4 a second."""
    intake, refused = Intake(), []
    for index, rgb in enumerate(frames):
        try:
            intake.accept(Frame(rgb, index * SECOND // 4), StreamSettings(**settings))
        except BadFrame as error:
            refused += [index] * ("frozen" in str(error))
    return refused


def test_a_frozen_camera_is_refused_until_it_thaws_but_a_standing_one_is_not():
    live = [noisy(horse()[0], seed, 0.5) for seed in range(9)]
    assert refusals(live) == []
    assert refusals([live[0]] * 7 + [live[0][:, ::-1]]) == [5, 6]
    # A key frame does not thaw it, but a second of the faintest noise does.
    assert refusals([live[0]] * 6 + [live[1]] * 3) == [5, 6, 7, 8]
    assert refusals([live[0]] * 6 + live[1:]) == [5, 6, 7, 8, 9]
    assert refusals([live[0]] * 7, frozen_after=0) == []
    assert refusals(live[:3] * 3) == [7, 8]  # A driver that goes round its buffers.
    clocked = [cv2.putText(live[0].copy(), str(n), (5, 20), 0, 0.6, (0,) * 3, 2) for n in range(6)]
    assert refusals(clocked) == [5]


@given(st.sampled_from([8, 10, 12, 14, 16]), st.booleans(), st.integers(0, 99))
def test_any_depth_gives_the_eight_bit_frame_and_holds_through_a_dark_one(bits, stated, seed):
    rgb, depth = horse(width=128)[0], BitDepth()
    low_bits = np.random.default_rng(seed).integers(0, 2 ** (bits - 8), rgb.shape, np.uint16)
    for frame in (rgb, rgb // 8):
        deep = (frame.astype(np.uint16) << bits - 8) + low_bits
        deep[0, 0] = 65535  # A hot pixel.
        assert (depth.to_eight_bits(deep, bits * stated)[1:] == frame[1:]).all()


def test_a_stated_depth_is_used_from_the_first_frame_and_checked():
    dark = horse(width=128)[0] // 8
    deep = dark.astype(np.uint16) << 4
    assert (BitDepth().to_eight_bits(deep, 12) == dark).all()
    with pytest.raises(BadFrame, match=r"bit_depth is 10, but .* Set it to 12"):
        BitDepth().to_eight_bits(deep * 8, 10)


@pytest.mark.parametrize(("coldest", "step"), [(7400, 5), (21000, 8), (27315, 12)])
def test_thermal_frames_are_refused_but_a_grey_camera_is_not(coldest, step):
    grey = horse(width=128)[0][..., :1].repeat(3, 2)
    with pytest.raises(BadFrame, match="thermal"):
        BitDepth().to_eight_bits(coldest + step * grey.astype(np.uint16))
    assert (BitDepth().to_eight_bits(grey.astype(np.uint16) << 4) == grey).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm", "a.pgm", "grey.png", "grey.tif"])
def test_a_photo_of_ten_bits_in_sixteen(tmp_path, name):
    rgb, is_grey = horse(width=128)[0], "grey" in name or "pgm" in name
    stored = rgb[..., :1] if is_grey else rgb
    cv2.imwrite(str(tmp_path / name), stored[..., ::-1].astype(np.uint16) << 2)
    assert (read_photo(tmp_path / name) == stored).all()


def test_a_video_of_twelve_bits_in_sixteen(tmp_path):
    grey = horse(width=128)[0][..., 0]
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=10)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = *grey.shape, "gray16le"
        frame = av.VideoFrame.from_ndarray(grey.astype(np.uint16) << 4, format="gray16le")
        container.mux([*stream.encode(frame), *stream.encode()])
    (read,) = accepted_frames(open_recording(tmp_path / "a.mkv"), StreamSettings())
    np.testing.assert_allclose(read.picture.rgb[..., 1], grey, atol=1)


def test_teaching_and_evaluation_get_accepted_frames_and_no_blind_ones(tmp_path, caplog):
    rgb = horse()[0]
    bag = write_bag(tmp_path / "bag", camera([0 * rgb, np.rot90(rgb, 2)]))
    (read,) = accepted_frames(open_recording(bag), StreamSettings(camera_roll=180))
    assert (np.rot90(read.picture.rgb, read.picture.turns) == rgb).all()
    assert "Left out frame 000000" in caplog.text
