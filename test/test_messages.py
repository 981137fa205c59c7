"""Image messages in every encoding and layout that drivers send."""

import io
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from suplid_ros import BadFrame
from suplid_ros.images.depth import BitDepth
from suplid_ros.images.messages import LAYOUTS, _warn_once, decode_message, in_channel_order

RGB = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
RED_YUV = Y, U, V = 81, 90, 240


def message(rows, encoding, width=6, height=4, padding=0, big=False, **changes):
    rows = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1)
    data = np.pad(rows, ((0, 0), (0, padding)), constant_values=255)
    fields = {"width": width, "height": height, "step": data.shape[1], "data": data.tobytes()}
    return SimpleNamespace(encoding=encoding, is_bigendian=big, **fields | changes)


def decoded(image):
    return BitDepth().to_eight_bits(decode_message(image))


def encoded(pixels, kind):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind)
    return buffer.getvalue()


@given(
    st.sampled_from(["rgb", "bgr", "rgba", "bgra", "mono"]),
    st.sampled_from(["u1", "<u2", ">u2"]),
    st.integers(0, 9),
)
@settings(max_examples=150)
def test_every_order_depth_and_padding_gives_the_same_pixels(order, dtype, padding):
    planes = dict(zip("rgb", RGB.transpose(2, 0, 1), strict=True), a=RGB[..., 0] // 3)
    stored = RGB[..., :1] if order == "mono" else np.dstack([planes[name] for name in order])
    wide = dtype != "u1"
    stored = (stored.astype(int) * 256 + 0x34 if wide else stored).astype(dtype)
    image = message(stored, f"{order}{16 if wide else 8}", padding=padding, big=dtype != "<u2")
    assert (decoded(image) == (RGB[..., :1] if order == "mono" else RGB)).all()


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bits", [8, 16])
def test_bayer_keeps_red_red(pattern, bits):
    levels = {"r": 200, "g": 90, "b": 10}
    mosaic = np.tile(np.array([levels[name] for name in pattern]).reshape(2, 2), (2, 3))
    stored = (mosaic << bits - 8).astype(f"<u{bits // 8}")
    assert (decoded(message(stored, f"bayer_{pattern}{bits}", padding=2)) == (200, 90, 10)).all()
    packed = SimpleNamespace(
        format=f"bayer_{pattern}{bits}; png compressed ", data=encoded(stored, "PNG")
    )
    assert (decoded(packed) == (200, 90, 10)).all()


@pytest.mark.parametrize("padding", [0, 4])
@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        *((name, [[U, Y, V, Y] * 3] * 4) for name in ("yuv422", "uyvy")),
        *((name, [[Y, U, Y, V] * 3] * 4) for name in ("yuv422_yuy2", "yuyv")),
        ("nv12", [[Y] * 6] * 4 + [[U, V] * 3] * 2),
        ("nv21", [[Y] * 6] * 4 + [[V, U] * 3] * 2),
    ],
)
def test_yuv_keeps_red_red(encoding, rows, padding):
    rgb = decode_message(message(np.uint8(rows), encoding, padding=padding))
    np.testing.assert_allclose(rgb, np.broadcast_to((255, 0, 0), (4, 6, 3)), atol=3)


@pytest.mark.parametrize("order", ["rgb", "bgr"])
@pytest.mark.parametrize("encoding", ["8UC3", "8UC4", "16UC3", "16UC4"])
def test_channel_order_names_the_colours_that_an_encoding_does_not(order, encoding):
    stored = np.dstack([RGB if order == "rgb" else RGB[..., ::-1], RGB[..., 0]])
    stored = stored[..., : int(encoding[-1])].astype("u1" if encoding[0] == "8" else "<u2")
    png = cv2.imencode(".png", stored)[1]
    packed = SimpleNamespace(format=f"{encoding}; png compressed ", data=png)
    for image in (message(stored, encoding), packed):
        assert (in_channel_order(partial(decode_message, image), order) == RGB).all()
    assert (in_channel_order(partial(decode_message, message(RGB, "rgb8")), order) == RGB).all()


@pytest.mark.parametrize("order", ["rgb", "bgr", "rgba", "bgra"])
@pytest.mark.parametrize("bits", [8, 16])
def test_a_tiff_holds_the_channels_as_the_camera_sent_them(order, bits):
    """image_transport hands them to OpenCV's writer unconverted."""
    planes = dict(zip("rgb", RGB.transpose(2, 0, 1), strict=True), a=0 * RGB[..., 0] + 255)
    stored = np.dstack([planes[name] for name in order]).astype(f"u{bits // 8}")
    tiff = cv2.imencode(".tiff", stored * (257 if bits == 16 else 1))[1]
    image = SimpleNamespace(format=f"{order}{bits}; tiff compressed ", data=tiff)
    assert (decoded(image) == RGB).all()


def test_a_bayer_frame_that_was_made_grey_is_not_demosaiced_again():
    jpeg = encoded(RGB[..., 0], "JPEG")
    image = SimpleNamespace(format="bayer_rggb8; jpeg compressed mono8", data=jpeg)
    assert (decode_message(image) == np.array(Image.open(io.BytesIO(jpeg)))[..., None]).all()


def test_step_zero_and_spare_rows_are_read(caplog):
    _warn_once.cache_clear()
    decode_message(message(RGB, "rgb8", step=0))
    assert (decode_message(message(RGB, "rgb8", step=0)) == RGB).all()
    assert (decode_message(message(RGB, "rgb8", height=3)) == RGB[:3]).all()
    assert caplog.text.count("`step` at 0") == 1


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"data": bytes(71)}, "72 in all, but has 71 bytes"),
        ({"step": 5}, "step 5"),
        ({"width": 0, "height": 0}, "empty"),
        ({"width": 16000, "height": 16000}, "8192"),
        ({"encoding": "16UC1"}, "16UC1 is depth"),
        ({"encoding": "8SC3"}, "These are read: rgb8"),
        ({"encoding": "8UC3"}, "Set channel_order"),
        ({"encoding": "yuyv", "width": 5}, "cannot be 5x4"),
    ],
)
def test_bad_raw_frames_name_their_cause(changes, complaint):
    with pytest.raises(BadFrame, match=complaint):
        decode_message(SimpleNamespace(**vars(message(RGB, "rgb8")) | changes))


@pytest.mark.parametrize("label", ["jpeg", "jpg", "", "png", "rgb8; jpeg compressed bgr8"])
def test_the_bytes_decide_what_a_compressed_frame_is(label):
    red = np.full((16, 16, 3), (250, 10, 10), np.uint8)
    np.testing.assert_allclose(
        decode_message(SimpleNamespace(format=label, data=encoded(red, "JPEG"))), red, atol=3
    )
    assert (decode_message(SimpleNamespace(format=label, data=encoded(RGB, "PNG"))) == RGB).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_compressed_frame_that_is_cut_short_is_not_padded(kind):
    data = encoded(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), kind)
    with pytest.raises(BadFrame, match="cut short"):
        decode_message(SimpleNamespace(format="", data=data[:-500]))


@pytest.mark.parametrize("side", [9000, 16000])
def test_a_huge_compressed_frame_is_refused_from_its_header(side):
    jpeg = bytearray(cv2.imencode(".jpg", RGB)[1])
    at = jpeg.index(b"\xff\xc0") + 5
    jpeg[at : at + 4] = side.to_bytes(2, "big") * 2
    with pytest.raises(BadFrame, match="8192"):
        decode_message(SimpleNamespace(format="jpeg", data=jpeg))


def decodes_or_refuses(image):
    try:
        rgb = decode_message(image)
    except BadFrame:
        return None
    assert rgb.dtype in (np.uint8, np.uint16)
    assert rgb.shape[2] == 3
    return rgb.shape[:2]


@given(
    st.sampled_from(list(LAYOUTS)),
    st.integers(0, 6),
    st.integers(0, 6),
    st.integers(0, 50),
    st.integers(0, 300),
    st.booleans(),
)
@settings(max_examples=1500)
def test_fuzzed_raw_frames(encoding, width, height, step, length, big):
    image = SimpleNamespace(
        encoding=encoding,
        width=width,
        height=height,
        step=step,
        data=bytes(length),
        is_bigendian=big,
    )
    assert decodes_or_refuses(image) in (None, (height, width))


@given(st.sampled_from(["JPEG", "PNG"]), st.sampled_from(["", "bayer_rggb8"]), st.data())
@settings(max_examples=500)
def test_fuzzed_compressed_frames(kind, label, draw):
    data = bytearray(encoded(RGB[: draw.draw(st.integers(1, 4)), :, 0], kind))
    for _ in range(draw.draw(st.integers(0, 3))):
        data[draw.draw(st.integers(0, len(data) - 1))] = draw.draw(st.integers(0, 255))
    size = decodes_or_refuses(
        SimpleNamespace(format=label, data=data[: len(data) - draw.draw(st.integers(0, 40))])
    )
    assert size is None or max(size) <= 8192
