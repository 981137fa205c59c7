"""The command that checks an install."""

import argparse
from typing import Any

from suplid_ros.cli.flags import add_command, add_settings, settings_from
from suplid_ros.settings.detector import Settings


def add_commands(commands: Any) -> None:
    add_settings(add_command(commands, doctor, "suplid doctor --model open"), Settings)


def doctor(options: argparse.Namespace) -> int:
    """Check the install, score one frame, and name the fix for whatever is wrong."""
    from suplid_ros.doctor.checks import examine

    faults = 0
    for subject, finding in examine(settings_from(options, Settings)):
        mark = "FAULT" if finding.is_fault else "note" if finding.fix else "ok"
        print(f"{mark:6}{subject:14}{finding.text}", flush=True)
        if finding.fix:
            print(f"{'':20}{finding.fix}", flush=True)
        faults += finding.is_fault
    return 1 if faults else 0
