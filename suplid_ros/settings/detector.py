"""The detector's settings, each with its default, range and meaning."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from suplid_ros.base.errors import SuplidError
from suplid_ros.settings.schema import SettingsGroup, setting

MAX_SIDE = 8192
USUAL_THRESHOLD = 1.8
CONFIDENCES = ("energy", "msp", "max_logit", "kl", "entropy")
GUIDANCES = ("direct", "weighted", "distance", "knn", "nnguide", "mahalanobis", "none")
# These say what to flag in a finished score map, so changing them rebuilds nothing.
FLAGGING = {"threshold", "grow", "min_area", "ignore_mask", "road_polygon"}


class Preset(NamedTuple):
    """What `input_size`, `far_share` and `N` come to when they are left at their defaults."""

    input_size: int  # 0 is the model's best.
    far_pass: bool
    most_superpixels: int = MAX_SIDE**2


PRESETS = {
    "fastest": Preset(448, False, 1200),
    "fast": Preset(532, True, 1500),
    "balanced": Preset(896, True),
    "accurate": Preset(0, True),
}


@dataclass(frozen=True)
class Settings(SettingsGroup):
    """The detector's settings."""

    preset: str = setting(
        "auto",
        "Trades accuracy for time. `auto` is `accurate`, or `balanced` for DINOv2 on a CPU.",
        choices=("auto", *PRESETS),
    )
    k: int = setting(400, "Nearest coreset rows that the LID is estimated from.", (2, 10_000))
    m: int = setting(400, "Most coreset rows to use of each class.", (1, 10_000))
    N: int = setting(
        0,
        "Superpixels in a frame. 0 is one per 200 pixels, or fewer under a fast preset.",
        (0, 1_000_000),
    )
    coreset_file: str = setting(
        "", "A file from `suplid coreset`. Empty is the model's own.", is_path=True
    )
    model: str = setting(
        "",
        "`streets`, `open`, `novelty`, a folder from `suplid fit`, a checkpoint of the paper's "
        "networks, or a Hugging Face segmentation model. Empty is the coreset's, else `streets`.",
        live=False,
        is_path=True,
    )
    backbone: str = setting(
        "",
        "A folder holding DINOv2's weights. Empty is the Hugging Face cache.",
        live=False,
        is_path=True,
    )
    confidence: str = setting(
        "auto",
        "How sure the model is. `auto` is energy, or entropy for MetaOOD.",
        choices=("auto", *CONFIDENCES, "none"),
    )
    guidance: str = setting(
        "auto",
        "How the coreset guides the confidence. `weighted` is the paper's.",
        choices=("auto", *GUIDANCES),
    )
    superpixels: str = setting(
        "grid",
        "`grid` is fast; `skimage` is the authors' exact call.",
        choices=("grid", "skimage", "none"),
    )
    refine: int = setting(
        -1, "Rounds of sharing scores between like superpixels. -1 is the model's choice.", (-1, 10)
    )
    outlier_share: float = setting(
        -1.0,
        "The outlier head's share of the score. 0 is SupLID alone, and -1 the model's choice.",
        (-1, 1),
    )
    far_share: float = setting(
        -1.0,
        "The share given to a closer look at the road's far end. 0 saves its time, and -1 is the "
        "preset's choice.",
        (-1, 1),
    )
    threshold: float = setting(
        0.0, "Flag scores above this. 0 suits the model and the score.", (-1000, 1000)
    )
    grow: float = setting(
        0.0,
        "A region spreads to scores of this share of the threshold. 0 is the model's choice.",
        (0, 1),
    )
    min_area: int = setting(64, "Regions of fewer pixels are dropped.", (0, MAX_SIDE**2))
    ignore_mask: str = setting(
        "", "An image whose white pixels, such as the bonnet, are never flagged.", is_path=True
    )
    road_polygon: str = setting(
        "",
        "Corners of the road as `x,y x,y x,y`, from 0 to 1 across and down the frame. "
        "Empty uses the model's road class.",
    )
    input_size: int = setting(
        0,
        "Long side fed to the network. Small frames are enlarged by half at most. "
        "0 is the preset's choice.",
        (0, MAX_SIDE),
    )
    device: str = setting("auto", "`auto`, `cpu`, `cuda`, or one GPU such as `cuda:1`.", live=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"auto|cpu|cuda(:\d{1,2})?", self.device):
            raise SuplidError(
                f"device must be auto, cpu, cuda or like cuda:1, not {self.device!r}."
            )
