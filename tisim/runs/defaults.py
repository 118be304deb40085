"""The defaults of a run, from conf/run.yaml, without the time that composing it with Hydra takes."""

import json
from importlib.resources import files
from pathlib import Path

from tisim.core.yaml_files import read_yaml
from tisim.runs.combinations import Choice, ChoicesByKey


def default_grid() -> ChoicesByKey:
    values = read_yaml(Path(str(files("tisim.conf")), "run.yaml"))
    for entry in values.pop("defaults"):
        if isinstance(entry, dict):
            values |= entry
    return {
        key: [Choice(value if isinstance(value, str) else json.dumps(value), value)]
        for key, value in values.items()
    }
