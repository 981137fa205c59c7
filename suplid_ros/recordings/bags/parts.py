"""Which files make up a bag, and whether any is missing."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from suplid_ros.base.folders import files_in
from suplid_ros.recordings.records import Topic

BAG_SUFFIXES = (".mcap", ".mcap.zstd", ".db3", ".db3.zstd", ".bag", ".bag.active")
METADATA = "metadata.yaml"
# rosbag2's newer name for a part: its number, the bag's name, and when the part was begun.
DATED_PART = re.compile(r"(?P<number>\d+)_(?P<bag>.*)_\d{4}(_\d\d){2}-\d\d(_\d\d){2}\.")


def bag_parts(folder: Path) -> list[Path]:
    """The files of the one bag that this folder is; none if it holds several bags, or no bag."""
    files = files_in(folder, BAG_SUFFIXES)
    # `ros2 bag play` unpacks a compressed part beside it, and that copy must not count twice.
    files = [file for file in files if Path(f"{file}.zstd") not in files]
    # A recorder that lost power wrote no metadata.yaml, but its parts' names still tell.
    return files if (folder / METADATA).exists() or _numbers(folder, files) else []


def missing_parts(folder: Path, parts: list[Path]) -> str:
    """Says which parts are gone, if any are."""
    listed = [Path(str(name)).name for name in _facts(folder).get("relative_file_paths") or ()]
    if len(listed) > len(parts):
        present = {part.name.removesuffix(".zstd") for part in parts}
        first = next((name for name in listed if name.removesuffix(".zstd") not in present), "")
        count = len(listed) - len(parts)
    elif not listed and (numbers := _numbers(folder, parts)):
        first = f"number {min(set(range(len(numbers) + 1)) - numbers)}"
        count = max(numbers) + 1 - len(numbers)
    else:
        return ""
    problem = f"{folder} lacks {count} of its {count + len(parts)} parts, from {first}"
    return f"{problem}; the frames of the others were read." if count else ""


def listed_topics(folder: Path) -> Counter[Topic]:
    """What the recorder wrote down when it closed the bag. Empty if it did not get that far."""
    counts: Counter[Topic] = Counter()
    try:
        for entry in _facts(folder)["topics_with_message_count"]:
            topic = entry["topic_metadata"]
            counts[Topic(str(topic["name"]), str(topic["type"]))] += int(entry["message_count"])
    except (KeyError, TypeError, ValueError):
        return Counter()
    return counts


def _facts(folder: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load((folder / METADATA).read_bytes())["rosbag2_bagfile_information"])
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return {}


def _numbers(folder: Path, files: list[Path]) -> set[int]:
    """The files' numbers, if their names are those of one bag's parts."""
    plain = re.compile(rf"(?P<bag>{re.escape(folder.resolve().name)})_(?P<number>\d+)\.")
    names = [
        found for file in files if (found := plain.match(file.name) or DATED_PART.match(file.name))
    ]
    numbers = {int(name["number"]) for name in names}
    return numbers if len(numbers) == len(files) and len({n["bag"] for n in names}) == 1 else set()
