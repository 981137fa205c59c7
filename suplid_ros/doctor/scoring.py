"""Checks of the model, and of one frame through it."""

import shlex
import time

from suplid_ros.doctor.finding import Finding, fault
from suplid_ros.settings.detector import Settings
from suplid_ros.settings.node import NodeSettings

HORSE_FRAME = 20


def stored_model(settings: Settings) -> Finding:
    """Downloads nothing, so that it tells what a vehicle with no network would find."""
    from suplid_ros.detection.loading import named_coreset, with_model_for
    from suplid_ros.models.catalogue import BARE, DEFAULT, model_folder
    from suplid_ros.models.dinov2 import WEIGHTS_FILE
    from suplid_ros.models.hub import stored_file
    from suplid_ros.models.loading import backbone_name

    settings = with_model_for(named_coreset(settings), settings)
    name = settings.model or DEFAULT
    if name != BARE and not model_folder(settings.model):
        return Finding(f"{name}, which needs no backbone")
    backbone = settings.backbone or backbone_name(settings)
    if stored_file(backbone, WEIGHTS_FILE) is None:
        flag = f" --model {shlex.quote(settings.model)}" if settings.model else ""
        return fault(
            f"{name} needs {backbone}, which is not stored", f"Run `suplid download{flag}`."
        )
    return Finding(f"{name}, with {backbone} stored")


def one_frame(settings: Settings) -> Finding:
    from suplid_ros.detection.detector import Detector
    from suplid_ros.images.pixels import size_of
    from suplid_ros.recordings.drive import draw_frame

    # Those two are for the user's camera, and this frame is not from it.
    detector = Detector(settings, ignore_mask="", road_polygon="")
    rgb, horse = draw_frame(HORSE_FRAME)
    detector.warm_up(size_of(rgb))
    start = time.perf_counter()
    found = detector.detect(rgb).mask[horse].mean()
    seconds = time.perf_counter() - start
    text = f"{1000 * seconds:.0f} ms on {detector.device}, preset {detector.settings.preset}"
    if found < 0.5:
        return fault(
            f"{text}, but the drawn horse was missed",
            "Try the default threshold, model and coreset_file, and then --device cpu.",
        )
    can_hurry = seconds > NodeSettings.late_after and detector.settings.preset != "fastest"
    return Finding(f"{text}, and the drawn horse was found", "A faster preset helps." * can_hurry)
