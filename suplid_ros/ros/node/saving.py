"""The `~/save_body` service, which keeps what the node has learnt of its vehicle."""

import os
import time
from pathlib import Path

from std_srvs.srv import Trigger

from suplid_ros.base.errors import explained
from suplid_ros.base.files import write_whole
from suplid_ros.images.codecs import encode_mask
from suplid_ros.images.pixels import Pixels

NOTHING_YET = "No body has been learnt. Drive for a few seconds, with a listener on an output."


def save_body(mask: Pixels | None, node_name: str) -> Trigger.Response:
    """Writes a new file each time, so the one in use as ignore_mask is never replaced."""
    if mask is None:
        return Trigger.Response(success=False, message=NOTHING_YET)
    folder = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    stem = f"{node_name.strip('/').replace('/', '_')}_body_{time.strftime('%Y%m%d_%H%M%S')}"
    path = folder.resolve() / f"{stem}.png"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(path, encode_mask(mask))
    except OSError as error:
        return Trigger.Response(success=False, message=f"{explained(error)}. Check ROS_HOME.")
    return Trigger.Response(success=True, message=str(path))
