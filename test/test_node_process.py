"""Starting and stopping the node."""

import os
import random
import signal
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
from types import SimpleNamespace

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from suplid_ros import SuplidError
from suplid_ros.cli.main import run
from suplid_ros.ros.isolation import DOMAINS, claim_domain

from making import (
    horse,
    labelled_set,
)
from ros_tools import RELIABLE, image_message, node_process, probing, shared_memory_of
from waiting import ROOT, Process

SHARED = "/**:\n  ros__parameters:\n    "


@pytest.fixture(scope="module")
def tiny_coreset(tmp_path_factory):
    folder = labelled_set(tmp_path_factory.mktemp("tiny"), count=2)
    path = folder / "coreset.safetensors"
    assert (
        run(
            [
                "coreset",
                str(folder),
                "--model",
                "making:TinyNetwork",
                "-m",
                "20",
                "-k",
                "10",
                "-o",
                str(path),
            ]
        )
        == 0
    )
    return path


@pytest.fixture
def gated(tiny_coreset, tmp_path):
    """For a node whose network can be stopped in the middle of a frame."""
    gate = tmp_path / "gate"
    arguments = {
        "model": "making:GatedNetwork",
        "coreset_file": tiny_coreset,
        "k": 10,
        "m": 20,
        "frozen_after": 0,
        "device": "cpu",
    }
    path = os.pathsep.join([str(ROOT / "test"), *filter(None, [os.environ.get("PYTHONPATH")])])
    return SimpleNamespace(
        gate=gate, arguments=arguments | {"env": {"GATE": str(gate), "PYTHONPATH": path}}
    )


def hold_a_frame(probe, gated):
    probe.listen("mask")
    publisher, frame = (
        probe.create_publisher(Image, "image", RELIABLE),
        image_message(horse(width=64)[0]),
    )
    probe.until_matched(publisher, "mask")
    gated.gate.touch()
    probe.until(gated.gate.with_suffix(".holding").exists, lambda: publisher.publish(frame))
    return publisher, frame


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("moment", ["loading", "idle", "mid-frame"])
def test_signals_end_it_cleanly(number, moment, gated):
    with probing("b") as probe:
        ours = shared_memory_of("self")
        with node_process("b", **gated.arguments) as node:
            if moment == "loading":
                node.until(lambda: "libtorch" in Path(f"/proc/{node.popen.pid}/maps").read_text())
            else:
                node.wait_for("Waiting for images")
            if moment == "mid-frame":
                hold_a_frame(probe, gated)
            its_own = shared_memory_of(node.popen.pid) - ours
            assert node.finish(number) == 0
    assert "Traceback" not in node.log
    assert "ERROR" not in node.log
    assert its_own or moment == "loading"
    assert not [segment for segment in its_own if segment.exists()]


def test_deactivating_does_not_wait_for_the_frame_in_hand_and_drops_it(gated):
    with node_process("h", **gated.arguments), probing("h") as probe:
        publisher, held = hold_a_frame(probe, gated)
        assert probe.transition("deactivate")
        probe.until_status(DiagnosticStatus.WARN, "Not active")
        gated.gate.unlink()
        assert probe.transition("activate")
        probe.ask(publisher, image_message(horse(width=64)[0]), "mask")
        assert probe.transition("deactivate")
        assert probe.transition("cleanup")
        assert held.header not in [mask.header for mask in probe.heard["mask"]]


def test_a_stalled_worker_is_an_error_that_silence_does_not_hide(gated):
    with node_process("s", **gated.arguments, input_timeout=0.5) as node, probing("s") as probe:
        probe.listen("mask")
        publisher = probe.create_publisher(Image, "image", RELIABLE)
        probe.ask(publisher, image_message(horse(width=96)[0]), "mask")
        hold_a_frame(probe, gated)  # And the camera stops.
        probe.until_status(DiagnosticStatus.ERROR, "has stalled")
        node.wait_for("from forward (")
        gated.gate.unlink()
        probe.until_status(DiagnosticStatus.ERROR, "No images")


def test_the_lifecycle():
    with node_process("c", autostart=False, frozen_after=0) as node, probing("c") as probe:
        probe.listen("mask")
        publisher = probe.create_publisher(Image, "image", RELIABLE)
        probe.until_status(DiagnosticStatus.WARN, "Not active")
        probe.set(coreset_file="/no/such/file")
        assert not probe.transition("configure")
        probe.until_status(DiagnosticStatus.ERROR, "no coreset file")
        probe.set(coreset_file="")
        for _ in range(2):
            assert probe.transition("configure")
            assert probe.transition("activate")
            probe.ask(publisher, image_message(horse(width=64)[0]), "mask")
            assert probe.transition("deactivate")
            probe.until(lambda: not publisher.get_subscription_count())
            assert probe.transition("cleanup")
            probe.until(lambda: not probe.count_publishers("suplid/mask"))
        assert node.log.count("Running the model") == 2  # So cleaning up let go of it.


@pytest.mark.parametrize(
    ("yaml", "complaint"),
    [
        (SHARED + "trehsold: 1.0", "Did you mean threshold?"),
        (SHARED + "threshold: abc", "threshold must be a number"),
        (SHARED + "coreset_file: /no/such/file", "no coreset file at /no/such/file"),
        ("d:\n  suplid:\n    ros__parameters:\n      sensitivity: 3", "no setting 'sensitivity'"),
        ("# Nothing yet.", "has no `ros__parameters`"),
    ],
)
def test_a_bad_start_gives_one_clear_message(tmp_path, yaml, complaint):
    # As Notepad saves it.
    (tmp_path / "p.yaml").write_text(f"{yaml}\n", "utf-8-sig", newline="\r\n")
    with node_process("d", "--params-file", tmp_path / "p.yaml") as node:
        assert node.finish() == 1
        assert complaint in node.log
        assert "Traceback" not in node.log


def test_two_cameras_share_one_model():
    command = sys.executable, "-m", "suplid_ros.ros.node.main", "--cameras", "left", "right"
    command += "--ros-args", "-p", "frozen_after:=0"
    with Process(*command) as node:
        for name, width in (("left", 64), ("right", 96)):
            with probing(name) as probe:
                probe.listen("mask")
                publisher = probe.create_publisher(Image, "image", RELIABLE)
                assert (
                    probe.ask(publisher, image_message(horse(width=width)[0]), "mask")[0].width
                    == width
                )
        assert node.log.count("Running the model") == 1


def test_a_domain_that_is_in_use_is_never_claimed():
    first, second = (claim_domain(random.sample(DOMAINS, len(DOMAINS))) for _ in range(2))
    with pytest.raises(SuplidError, match="in use"):
        claim_domain([first.domain])
    with node_process("other", env={"ROS_DOMAIN_ID": str(first.domain)}, autostart=False) as other:
        port = f":{7400 + 250 * first.domain + 10:04X} "  # Where RTPS puts its first participant.
        other.until(lambda: port in Path("/proc/net/udp").read_text())
        for claim in (first, second):
            claim.socket.close()
        with (claim := claim_domain([first.domain, second.domain])).socket:
            assert claim.domain == second.domain


def test_masks_go_on_while_an_overlay_is_being_drawn(gated):
    arguments = gated.arguments | {"model": "making:with_gated_overlays"}
    with node_process("o", **arguments), probing("o") as probe:
        probe.listen("overlay")
        publisher, _ = hold_a_frame(probe, gated)
        for _ in range(3):
            probe.ask(publisher, newest := image_message(horse(width=64)[0]), "mask")
        assert not probe.heard["overlay"]
        gated.gate.unlink()
        probe.until(lambda: newest.header in [image.header for image in probe.heard["overlay"]])
