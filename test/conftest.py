import hashlib
import os
import shutil
from pathlib import Path

from suplid_ros.base.process import tune_process

tune_process()
if "PYTEST_XDIST_WORKER" in os.environ:  # The workers fill the cores between them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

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
FEATURES = {}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module", autouse=True)
def backbone_once(request):
    """Most tests show the real backbone the same few frames, so its answers are kept.

    The tests of the backbone itself, and those that time it, get no such help.
    """
    from suplid_ros.models.dinov2 import Dinov2

    forward = Dinov2.__call__

    def remembered(self, rgb, *sizes, **options):
        if rgb.device.type != "cpu":
            return forward(self, rgb, *sizes, **options)
        picture = rgb.shape, hashlib.sha256(rgb.numpy().tobytes()).digest()
        key = repr((self.fingerprint, self.dtype, picture, sizes, options))
        if key not in FEATURES:
            FEATURES[key] = forward(self, rgb, *sizes, **options)
        return FEATURES[key].clone()

    with pytest.MonkeyPatch.context() as patch:
        if request.path.stem not in ("test_models", "test_kernels", "test_gpu", "test_bench"):
            patch.setattr(Dinov2, "__call__", remembered)
        yield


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
