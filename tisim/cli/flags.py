"""Hydra's flags, which may stand anywhere among the keys."""

from argparse import ArgumentError, ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tisim.core.errors import InputError
from tisim.core.files import expand_home

FLAGS = {
    "--cfg job|hydra|all": "Print the config and run nothing; -p KEY prints one part of it.",
    "--config-dir DIR": "Also look in DIR for scenario/, predictor/, experiment/ and other config groups.",
    "--config-name NAME": "Start from NAME.yaml in that folder.",
}


@dataclass
class Flags:
    multirun: bool = False
    cfg: str | None = None
    package: str | None = None
    resolve: bool = False
    """Accepted as Hydra accepts it. A printed job is always resolved."""
    config_dirs: list[Path] = field(default_factory=list)
    config_name: str | None = None


def split_flags(arguments: Sequence[str]) -> tuple[Flags, list[str]]:
    """The flags, and the other arguments."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--cfg", "-c", choices=["job", "hydra", "all"])
    parser.add_argument("--package", "-p")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument(
        "--config-dir", "-cd", "--config-path", "-cp", dest="config_dirs", action="append", type=expand_home
    )
    parser.add_argument("--config-name", "-cn")
    try:
        flags, others = parser.parse_known_args(arguments, Flags())
    except ArgumentError as error:
        raise InputError(str(error).removeprefix("argument ")) from None
    for folder in flags.config_dirs:
        if not folder.is_dir():
            raise InputError(f"--config-dir: there is no folder {folder}")
    if (flags.package or flags.resolve) and not flags.cfg:
        raise InputError("--package and --resolve go with --cfg job")
    return flags, others
