"""Find events on a Ray cluster, with one detector for each GPU."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from suplid_ros.base.errors import SuplidError
from suplid_ros.detection.detector import Detector
from suplid_ros.scan.events import Outcome, ScanSettings
from suplid_ros.scan.finding import find_events

RETRIES = 2  # Of a recording whose worker died.
CPUS_PER_WORKER = 2


class Scanner:
    def __init__(self, settings: ScanSettings) -> None:
        self._settings = settings
        self._detector: Detector | None = None

    def scan(self, path: Path, name: str) -> Outcome:
        # Built here and not above, so that its errors reach the driver as themselves.
        self._detector = self._detector or Detector(self._settings.detector)
        return find_events(path, name, self._detector, self._settings)


def scan_on_cluster(
    address: str, jobs: dict[str, Path], settings: ScanSettings
) -> Iterator[Outcome]:
    """Outcomes as they finish. Every machine must see the files at the same absolute paths."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, logging_level="ERROR", log_to_driver=False, include_dashboard=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise SuplidError(
            f"No Ray cluster answers at {address}: {error} Start one with `ray start --head`."
        ) from None
    try:
        yield from _deal_out(list(jobs.items())[::-1], _scanners(len(jobs), settings))
    finally:
        ray.shutdown()


def _scanners(most: int, settings: ScanSettings) -> list[Any]:
    resources = ray.cluster_resources()  # type: ignore[no-untyped-call]
    gpus, cpus = int(resources.get("GPU", 0)), int(resources.get("CPU", 0))
    if gpus and settings.detector.device != "cpu":
        count, needs = gpus, {"num_gpus": 1, "num_cpus": min(CPUS_PER_WORKER, cpus // gpus)}
    else:
        count, needs = max(1, cpus // CPUS_PER_WORKER), {"num_cpus": min(CPUS_PER_WORKER, cpus)}
    scanner: Any = ray.remote(Scanner)
    options = {"max_restarts": -1, "max_task_retries": RETRIES, **needs}
    return [scanner.options(**options).remote(settings) for _ in range(min(count, most))]


def _deal_out(waiting: list[tuple[str, Path]], idle: list[Any]) -> Iterator[Outcome]:
    running: dict[Any, tuple[Any, str]] = {}
    while waiting or running:
        while waiting and idle:
            scanner, (name, path) = idle.pop(), waiting.pop()
            running[scanner.scan.remote(path, name)] = scanner, name
        (done,), _ = ray.wait(list(running))
        scanner, name = running.pop(done)
        idle.append(scanner)
        try:
            yield ray.get(done)
        except RayError as error:
            if isinstance(error, RayTaskError) and isinstance(error.cause, SuplidError):
                raise error.cause from None  # Bad settings, which would fail every recording.
            yield Outcome(
                name,
                problems=[f"Its worker failed ({type(error).__name__}). Scan it alone to see why."],
            )
