"""The docs and the config files against the code."""

import re
import shlex
from xml.etree import ElementTree

import pytest
import yaml

import suplid_ros
from suplid_ros.cli.main import make_parser
from suplid_ros.outputs.table import OUTPUTS
from suplid_ros.settings.node import PARAMETERS, Parameters

from waiting import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "suplid_ros/models/bundled/README.md"]
COMMANDS = "run", "replay", "scan", "export", "demo", "coreset", "fit", "download", "eval", "bench"
COMMANDS += ("doctor",)


def config(name):
    return yaml.safe_load((ROOT / "config" / name).read_text())


def reference_row(row):
    default = str(row.default).lower() if row.kind is bool else row.default
    limits = f"{row.between[0]} to {row.between[1]}" if row.between else ", ".join(row.choices)
    return f"| `{row.name}` | {default} | {limits} | {'yes' if row.live else 'no'} | {row.about} |"


def test_the_yaml_and_the_reference_list_every_setting():
    defaults = Parameters().values()
    assert config("suplid.yaml")["/**"]["ros__parameters"] == defaults
    reference = (ROOT / "docs" / "node.md").read_text().splitlines()
    for row in PARAMETERS:
        assert reference_row(row) in reference
    for name in OUTPUTS:
        assert any(line.startswith("|") and f"`~/{name}`" in line for line in reference)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text().replace("\\\n", " ")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    for command in re.findall(r"^suplid (.*)", text, re.MULTILINE):
        assert (
            make_parser()
            .parse_args(shlex.split(command.partition("--ros-args")[0], comments=True))
            .command
        )


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example_that_parses(command, capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args([command, "--help"])
    example = capsys.readouterr().out.partition("example: suplid")[2].partition("--ros-args")[0]
    assert make_parser().parse_args(shlex.split(example)).command.__name__.startswith(command)


def test_rviz_shows_topics_that_we_publish_with_their_qos():
    displays = [
        d for d in config("suplid.rviz")["Visualization Manager"]["Displays"] if "Topic" in d
    ]
    shown = {
        d["Topic"]["Value"].removeprefix("suplid/"): d["Class"].partition("/")[2] for d in displays
    }
    assert shown == {"overlay": "Image", "heatmap": "Image", "markers": "MarkerArray"}
    assert all(OUTPUTS[name].type.endswith(f"/{kind}") for name, kind in shown.items())
    assert {
        (d["Topic"]["Reliability Policy"], d["Topic"]["Durability Policy"]) for d in displays
    } == {("Reliable", "Volatile")}


@pytest.mark.parametrize(
    ("costmap", "stock"),
    [("local_costmap", ["voxel_layer"]), ("global_costmap", ["static_layer", "obstacle_layer"])],
)
def test_nav2_keeps_our_points_and_clears_only_what_we_vouch_for(costmap, stock):
    values = config("nav2.yaml")[costmap][costmap]["ros__parameters"]
    assert values["plugins"] == [*stock, "anomaly_layer", "inflation_layer"]
    layer, ours = values["anomaly_layer"], Parameters()
    marking, clearing = (layer[name] for name in layer["observation_sources"].split())
    for limits in (layer, marking, clearing):
        assert limits["min_obstacle_height"] < -100 < 100 < limits["max_obstacle_height"]
    assert marking["obstacle_max_range"] < clearing["raytrace_max_range"] < ours.stream.max_range
    assert clearing["raytrace_min_range"] == ours.stream.clear_from
    if costmap == "local_costmap":
        assert min(values["width"], values["height"]) / 2 > marking["obstacle_max_range"] + 2


def test_the_version_is_the_same_everywhere():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == suplid_ros.__version__
    assert f"## {suplid_ros.__version__}" in (ROOT / "CHANGELOG.md").read_text()
