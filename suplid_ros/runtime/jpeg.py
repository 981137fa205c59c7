"""JPEG on the GPU, where TorchCodec offers it. Anything unusual goes to the plain codecs."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import numpy as np
import torch

from suplid_ros.images.codecs import JPEG_QUALITY, decode_picture, encode_jpeg, opened_picture
from suplid_ros.images.pixels import Pixels
from suplid_ros.runtime.graphs import RECORDING
from suplid_ros.runtime.transfers import download, upload

T = TypeVar("T")
END_OF_IMAGE = b"\xff\xd9"
PATIENCE = 0.02  # Seconds to wait for the GPU, which is about what the CPU would take.


class PlainCodec:
    def decode(self, data: bytes) -> Pixels:
        return decode_picture(data)

    def encode(self, rgb: Pixels) -> bytes:
        return encode_jpeg(rgb)


class GpuCodec(PlainCodec):
    """Raises if TorchCodec is missing, or cannot do this on that device."""

    def __init__(self, device: torch.device) -> None:
        from torchcodec.decoders import decode_jpeg
        from torchcodec.encoders import JpegEncoder

        self._decode_jpeg, self._encoder, self._device = decode_jpeg, JpegEncoder, device
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        with RECORDING, torch.cuda.stream(self._stream):
            self._decode(self._encode(np.zeros((64, 64, 3), np.uint8)))

    def decode(self, data: bytes) -> Pixels:
        # nvJPEG need not notice a file that is cut short, and would then leave the road blank.
        with opened_picture(io.BytesIO(data)) as header:
            is_usual = (header.format, header.mode) == ("JPEG", "RGB")
        if is_usual and data.rstrip(b"\0").endswith(END_OF_IMAGE):
            return self._first_of(lambda: self._decode(data), lambda: decode_picture(data))
        return decode_picture(data)

    def encode(self, rgb: Pixels) -> bytes:
        return self._first_of(lambda: self._encode(rgb), lambda: encode_jpeg(rgb))

    def _first_of(self, quick: Callable[[], T], plain: Callable[[], T]) -> T:
        if RECORDING.acquire(timeout=PATIENCE):
            try:
                # On a stream of its own, so that it is given no memory that a frame is still using.
                with torch.cuda.stream(self._stream), suppress(RuntimeError):
                    return quick()
            finally:
                RECORDING.release()
        return plain()

    def _decode(self, data: bytes) -> Pixels:
        encoded = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        with self._fenced():
            planes = self._decode_jpeg(encoded, device=self._device)
        return download(planes.permute(1, 2, 0).contiguous())

    def _encode(self, rgb: Pixels) -> bytes:
        planes = upload(rgb, self._device).permute(2, 0, 1).contiguous()
        with self._fenced():
            encoded = self._encoder(planes).to_tensor(quality=JPEG_QUALITY)
        return download(encoded).tobytes()

    @contextmanager
    def _fenced(self) -> Iterator[None]:
        """nvJPEG works on a stream that need not be ours."""
        if self._stream:
            self._stream.synchronize()
        yield
        if self._stream:
            torch.cuda.synchronize(self._device)


def codec_for(device: torch.device) -> PlainCodec:
    if device.type == "cuda":
        try:
            return GpuCodec(device)
        except Exception as error:  # One that was built for another torch fails in many ways.
            logging.getLogger(__name__).info("JPEG stays on the CPU. TorchCodec: %s", error)
    return PlainCodec()
