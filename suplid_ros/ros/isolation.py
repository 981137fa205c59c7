"""Keep tests and demos away from any robot, and from other ROS processes on this machine."""

import os
import random
import socket
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

from suplid_ros.base.errors import SuplidError
from suplid_ros.ros.transport import NEW_PROFILE, OLD_PROFILE

# RTPS gives domain d the 250 UDP ports from 7400 + 250 d. Past 100, they are Linux's own to give.
FIRST_PORT, PORTS_PER_DOMAIN = 7400, 250
DOMAINS = range(50, 101)
LEADS_OUTSIDE = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    OLD_PROFILE,
    NEW_PROFILE,
    "CYCLONEDDS_URI",
)


class Claim(NamedTuple):
    """While the socket is open, no other claim can be made on the domain."""

    domain: int
    socket: socket.socket


_claims: list[Claim] = []  # Held until the process ends.


def stay_on_loopback() -> None:
    """Call before ROS starts. Child processes inherit it."""
    for name in LEADS_OUTSIDE:
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    _claims.append(claim_domain(random.SystemRandom().sample(DOMAINS, len(DOMAINS))))
    os.environ["ROS_DOMAIN_ID"] = str(_claims[-1].domain)


def claim_domain(candidates: Iterable[int]) -> Claim:
    """The first domain with no port in use. We hold its last port, which DDS does not need."""
    for domain in candidates:
        first = FIRST_PORT + PORTS_PER_DOMAIN * domain
        try:
            with ExitStack() as stack:
                for port in range(first, first + PORTS_PER_DOMAIN):
                    bound = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                    bound.bind(("127.0.0.1", port))
                return Claim(domain, bound.dup())
        except OSError:
            continue
    raise SuplidError("Every spare ROS domain is in use on this machine. Stop some ROS processes.")
