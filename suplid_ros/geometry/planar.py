"""Places on the ground, as complex numbers: ahead + left * 1j, in metres.

abs() is then a range, and multiplying by a unit number turns a place about the origin.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.complex128]


class PlanarPose(NamedTuple):
    """Where one frame's origin lies in another, and which way it faces."""

    position: complex = 0j
    heading: complex = 1 + 0j

    def of(self, places: Any) -> Any:
        """Places of the inner frame, in the outer one."""
        return self.position + self.heading * places

    def then(self, outer: "PlanarPose") -> "PlanarPose":
        return PlanarPose(outer.of(self.position), outer.heading * self.heading)

    def inverse(self) -> "PlanarPose":
        return PlanarPose(-self.position / self.heading, 1 / self.heading)
