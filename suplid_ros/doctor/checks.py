"""The checks in order, each of which is made only if those that it rests on have passed."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from suplid_ros.base.errors import SuplidError, explained
from suplid_ros.doctor import libraries, middleware, scoring
from suplid_ros.doctor.finding import Finding, fault
from suplid_ros.settings.detector import Settings

REINSTALL = "Delete .venv, and run `make install` again."


class Check(NamedTuple):
    subject: str
    look: Callable[[], Finding]
    rests_on: tuple[str, ...] = ()


def examine(settings: Settings) -> Iterator[tuple[str, Finding]]:
    checks = [
        Check("Python", libraries.python),
        Check("Libraries", libraries.installed),
        Check("torch", libraries.torch_build),
        Check("GPU", partial(libraries.gpu, settings.device), ("torch",)),
        Check("Triton", libraries.triton, ("torch",)),
        Check("JPEG", libraries.jpeg, ("torch", "Libraries")),
        Check("ROS", middleware.ros),
        Check("DDS profile", middleware.profile),
        Check("Shared memory", middleware.shared_memory),
        Check("Model", partial(scoring.stored_model, settings), ("torch", "Libraries")),
        Check("One frame", partial(scoring.one_frame, settings), ("Model",)),
    ]
    passed: set[str] = set()
    for subject, look, rests_on in checks:
        if passed.issuperset(rests_on):
            finding = _attempt(look)
            passed |= set() if finding.is_fault else {subject}
            yield subject, finding


def _attempt(look: Callable[[], Finding]) -> Finding:
    try:
        return look()
    except SuplidError as error:  # Which names its own fix.
        return fault(str(error), "")
    except Exception as error:
        return fault(explained(error).strip().partition("\n")[0], REINSTALL)
