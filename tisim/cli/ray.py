"""A Ray that starts locally probes cloud metadata addresses, so it only ever starts cut off from them."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from omegaconf import OmegaConf

from tisim.core.errors import InputError

ISOLATED = (
    *("unshare", "--map-root-user", "--net", "sh", "-c"),
    'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && '
    'TISIM_ISOLATED=$(readlink /proc/self/ns/net) exec "$@"',
    "sh",
)
"""Runs the command that follows in a new network namespace, where only loopback is up."""

GRACE_S = 5


def prepare_ray(hydra: Any) -> bool:
    """Set Ray's options. Returns whether it may be used from this process, or needs `run_isolated`."""
    target = hydra.launcher._target_ if hydra else ""
    if "hydra_ray_launcher" not in target:
        return True
    if not target.endswith(".RayLauncher"):
        raise InputError(
            "hydra/launcher: Ray's AWS launcher shares no folder with us; use hydra/launcher=ray"
        )
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    address = hydra.launcher.ray.init.get("address") or os.environ.get("RAY_ADDRESS") or "local"
    options = {"address": address, "logging_level": "error"}
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        options["include_dashboard"] = False
    else:
        options["object_store_memory"] = None  # else the launcher sets one, which a running cluster refuses
    OmegaConf.update(hydra, "launcher.ray.init", options, force_add=True)
    return address != "local" or _is_isolated()


def can_isolate() -> bool:
    try:
        return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    except OSError:
        return False


def run_isolated(arguments: Sequence[str]) -> int:
    """Run `tisim` with these arguments in a namespace of its own, and return its exit code."""
    if not can_isolate():
        raise InputError(
            "hydra/launcher=ray: a local Ray probes cloud metadata addresses, and `unshare --net` cannot cut "
            "it off here; use hydra/launcher=joblib, or join a cluster with hydra.launcher.ray.init.address="
        )
    with subprocess.Popen([*ISOLATED, sys.executable, "-P", "-m", "tisim.cli", *arguments]) as child:
        try:
            return child.wait()
        except KeyboardInterrupt:
            with suppress(subprocess.TimeoutExpired):  # Ctrl-C in a terminal has reached the child too
                return child.wait(GRACE_S)
            child.send_signal(signal.SIGINT)
            return child.wait()


def _is_isolated() -> bool:
    if {name for _, name in socket.if_nameindex()} == {"lo"}:
        return True
    # Some kernels put tunnel devices, all down, into every new namespace.
    made_here = os.environ.get("TISIM_ISOLATED")
    return made_here is not None and made_here == os.readlink("/proc/self/ns/net")  # noqa: PTH115
