"""Where the options of each config group are: the built-in ones, and those in the user's config folders."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

FILE_GROUPS = ("scenario", "predictor")
"""Groups whose keys also take a path, and can be swept."""

CONF = Path(str(files("tisim.conf")))
BUILT_IN = {"scenario": Path(str(files("tisim.scenarios"))), "predictor": Path(str(files("tisim.shipped")))}


def group_folders(group: str, folders: Sequence[Path] = ()) -> list[Path]:
    """The built-in folder of `group`, and then the user's."""
    return [BUILT_IN.get(group, CONF / group), *(folder / group for folder in folders)]


def option_names(group: str, folders: Sequence[Path] = ()) -> list[str]:
    return sorted({file.stem for folder in group_folders(group, folders) for file in folder.glob("*.yaml")})


def option_file(group: str, name: object, folders: Sequence[Path]) -> Path | None:
    """The first file that one of `folders` has for this option."""
    candidates = (folder / group / f"{str(name).removesuffix('.yaml')}.yaml" for folder in folders)
    return next((file for file in candidates if file.is_file()), None)
