"""The options of each config group: the built-in ones, and those in the user's config folders."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

FILE_GROUPS = ("scenario", "predictor")
"""Groups whose keys also take a path, and can be swept."""

EXTRAS = {"joblib": "joblib", "submitit_local": "slurm", "submitit_slurm": "slurm", "ray": "ray"}
"""Per launcher, the extra of this package that installs it."""

CONF = Path(str(files("tisim.conf")))

_BUILT_IN = {
    "scenario": Path(str(files("tisim.scenarios"))),
    "predictor": Path(str(files("tisim.shipped"))),
    "experiment": CONF / "experiment",
}


def option_names(group: str, folders: Sequence[Path] = ()) -> list[str]:
    places = [folder / group for folder in folders]
    if group in _BUILT_IN:
        places.append(_BUILT_IN[group])
    return sorted({file.stem for place in places for file in place.glob("*.yaml")})


def own_option(group: str, name: object, folders: Sequence[Path]) -> Path | None:
    """The user's file for an option of `group`."""
    candidates = (folder / group / f"{str(name).removesuffix('.yaml')}.yaml" for folder in folders)
    return next((file for file in candidates if file.is_file()), None)


def trace_names() -> list[str]:
    from tisim.traces.generate import TASKS  # loads the plant

    return [f"generated/{task}" for task in TASKS]
