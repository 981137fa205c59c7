"""From a camera's messages to frames that are ready to be offered to the worker."""

import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from suplid_ros.base.errors import BadFrame
from suplid_ros.images.messages import FileDecoder, Header, codec_of, decode_message, header_of
from suplid_ros.images.packets import PacketDecoder
from suplid_ros.images.pixels import Pixels

MOST_WAITING = 60  # Packets. Past that, decoding is slower than the camera, and starts afresh.


class UndecodedFrame(NamedTuple):
    header: Header
    decode: Callable[[], Pixels]


class Unpacker:
    """A whole picture is decoded only if its turn comes. A video's packets all are, on a thread."""

    def __init__(self, deliver: Callable[[UndecodedFrame], None], decode_file: FileDecoder) -> None:
        self._deliver, self._decode_file = deliver, decode_file
        self._packets: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="suplid-video", daemon=True)
        self._thread.start()

    def take(self, message: Any) -> None:
        if codec_of(message):
            self._packets.put(message)
        else:
            decode = partial(decode_message, message, self._decode_file)
            self._deliver(UndecodedFrame(header_of(message), decode))

    def stop(self) -> None:
        self._packets.put(None)

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        decoder: PacketDecoder[Header] = PacketDecoder()
        is_behind = False
        while (message := self._packets.get()) is not None:
            waiting = self._packets.qsize()
            is_behind = waiting > MOST_WAITING or (is_behind and waiting > 0)
            if is_behind:
                answers = [*decoder.restart(), (header_of(message), _too_slow)]
            else:
                answers = list(decoder.feed(message, header_of(message)))
            for answer in answers:
                self._deliver(UndecodedFrame(*answer))


def _too_slow() -> Pixels:
    raise BadFrame("The video comes faster than it can be decoded. Lower its size or its rate.")
