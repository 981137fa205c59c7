"""Fixtures for one running node, which a module's tests share."""

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from suplid_ros.settings.node import PARAMETERS

from ros_tools import RELIABLE, node_process, probing

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
TOPIC = "/front/image_raw"
FIRST_SETTINGS = {row.name: row.default for row in PARAMETERS if row.live}
# The tests send one picture many times over, and the far pass would add half to their time.
FIRST_SETTINGS |= {"late_after": 600.0, "frozen_after": 0.0, "far_share": 0.0}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    home = {"ROS_HOME": str(tmp_path_factory.mktemp("ros"))}
    # Simulated time with no /clock, which must stall nothing.
    with node_process("a", "-r", f"image:={TOPIC}", env=home, use_sim_time=True) as process:
        process.wait_for(f"Waiting for images on {TOPIC}")
        yield process
    assert process.popen.returncode == 0
    assert "Traceback" not in process.log


@pytest.fixture
def probe(node):
    """Each test finds the node newly activated and with its first settings, in whatever order."""
    with probing("a") as probe:
        assert probe.transition("deactivate")
        probe.until(
            lambda: (
                not probe.count_subscribers(TOPIC)
                and not probe.count_subscribers(f"{TOPIC}/compressed")
            )
        )
        assert probe.set(**FIRST_SETTINGS).successful
        probe.log_starts = len(node.log)
        assert probe.transition("activate")
        probe.listen("mask")
        yield probe


@pytest.fixture
def camera(probe):
    return probe.create_publisher(Image, TOPIC, RELIABLE)
