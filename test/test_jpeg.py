"""TorchCodec's JPEG against the plain codecs: on a GPU if there is one."""

import io
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from suplid_ros import BadFrame
from suplid_ros.images.codecs import decode_picture, encode_jpeg
from suplid_ros.runtime.devices import choose_device
from suplid_ros.runtime.graphs import RECORDING
from suplid_ros.runtime.jpeg import GpuCodec, PlainCodec, codec_for

from making import horse

RGB = horse(width=450)[0]


@pytest.fixture
def codec():
    pytest.importorskip("torchcodec")
    return GpuCodec(choose_device("auto"))


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def test_without_torchcodec_the_cpu_does_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torchcodec.decoders", None)
    plain = codec_for(torch.device("cuda", 0))
    assert type(plain) is PlainCodec
    assert difference(plain.decode(plain.encode(RGB)), RGB) < 5


def test_it_agrees_with_the_plain_codecs_and_does_not_call_them(codec, monkeypatch):
    jpeg = encode_jpeg(RGB)
    monkeypatch.delattr("suplid_ros.runtime.jpeg.decode_picture")
    monkeypatch.delattr("suplid_ros.runtime.jpeg.encode_jpeg")
    assert difference(codec.decode(jpeg + bytes(9)), decode_picture(jpeg)) < 2
    assert difference(decode_picture(codec.encode(RGB)), RGB) < 5


@pytest.mark.parametrize(("mode", "kind"), [("L", "JPEG"), ("CMYK", "JPEG"), ("RGB", "PNG")])
def test_other_files_go_to_the_plain_codecs(codec, mode, kind):
    Image.fromarray(RGB).convert(mode).save(file := io.BytesIO(), kind)
    assert (codec.decode(file.getvalue()) == decode_picture(file.getvalue())).all()


def test_a_cut_file_is_refused(codec):
    with pytest.raises(BadFrame, match="cut short"):
        codec.decode(encode_jpeg(RGB)[:-2000])


def test_it_keeps_off_the_gpu_while_a_graph_is_recorded(codec, monkeypatch):
    monkeypatch.delattr(codec, "_encoder")
    with RECORDING:
        assert codec.encode(RGB) == encode_jpeg(RGB)
