import os
import shutil
from pathlib import Path

from suplid_ros.base.process import tune_process

tune_process()

import pytest
import torch
from hypothesis import HealthCheck, settings

from suplid_ros.ros.isolation import stay_on_loopback

stay_on_loopback()
if not torch.cuda.is_available():
    # The interpreter is far too slow for whole frames, so only the kernels' tests switch it on.
    os.environ.update(TRITON_INTERPRET="1", SUPLID_TRITON="0")

settings.register_profile(
    "quick",
    max_examples=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def detector():
    from suplid_ros import Detector

    return Detector()


@pytest.fixture(scope="session")
def samples():
    """Real photos, a real drive and bags that others recorded."""
    if "SUPLID_TEST_DATA" not in os.environ:
        pytest.skip("SUPLID_TEST_DATA is not set")
    return Path(os.environ["SUPLID_TEST_DATA"])


@pytest.fixture
def suplid(capsys, detector):
    """Runs the command in this process, sharing the loaded model. Gives status, stdout, stderr."""
    from suplid_ros.cli.main import run

    def call(*arguments):
        try:
            status = run([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def tab():
    """Of a real browser that can reach no host."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        page = driver.chromium.launch(executable_path=browser, args=offline).new_page()
        errors = []
        page.on("pageerror", errors.append)
        yield page
        assert not errors


@pytest.fixture
def new_stage(monkeypatch):
    """Adds a stage to the detector, which turns its score upside down."""
    from suplid_ros import Detector
    from suplid_ros.detection.stages import run_stage

    compute = Detector.compute

    def longer(self, rgb, hook=run_stage):
        scored = compute(self, rgb, hook)
        return scored._replace(score=hook("inversion", lambda: -scored.score))

    monkeypatch.setattr(Detector, "compute", longer)
