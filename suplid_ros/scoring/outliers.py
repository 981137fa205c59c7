"""Turn the outlier head's logits into evidence, on a scale where normal is about 0.

With o for a cell's outlier logit, w for its roadworks logit and r for the share of road nearby:

    broad = 0.13 (o + 7.6)
    fine  = 0.07 (o + 7.6) + 0.4 softplus(w + 1) + r (0.13 + 0.21 max(o - mean of o nearby, 0))

The broad part is averaged over superpixels and refined, which fills large things in. The fine part
keeps the head's own resolution. Its last term favours what stands out from the road around it, as a
small, far obstacle does, and a smear on the glass does not.
"""

import torch.nn.functional as F
from torch import Tensor

from suplid_ros.scoring.resampling import resize

NORMAL_LOGIT = -7.6  # Where training holds a normal cell.
BROAD, FINE, ROADWORKS, ON_ROAD, STANDING_OUT = 0.13, 0.07, 0.4, 0.13, 0.21
ROAD_WINDOW, CONTRAST_WINDOW = 9, 15  # What counts as nearby: in patches, and in cells.


def broad_evidence(outlier: Tensor) -> Tensor:
    return BROAD * (outlier - NORMAL_LOGIT)


def fine_evidence(logits: Tensor, road: Tensor) -> Tensor:
    """`logits` is 2 x h x w. `road` has a 1 for each patch of road, at any resolution."""
    outlier, roadworks = logits
    near_road = resize(_mean_nearby(road, ROAD_WINDOW)[None], (len(outlier), outlier.shape[1]))[0]
    standing_out = (outlier - _mean_nearby(outlier, CONTRAST_WINDOW)).clamp(min=0)
    return (
        FINE * (outlier - NORMAL_LOGIT)
        + ROADWORKS * F.softplus(roadworks + 1)
        + near_road * (ON_ROAD + STANDING_OUT * standing_out)
    )


def _mean_nearby(plane: Tensor, window: int) -> Tensor:
    return F.avg_pool2d(plane[None], window, 1, window // 2, count_include_pad=False)[0]
