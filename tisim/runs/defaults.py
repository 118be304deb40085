"""The defaults of a run or a budget, from conf/."""

import json
from functools import cache
from typing import Any

from tisim.core.config_folders import CONF
from tisim.core.config_source import ConfigFiles
from tisim.core.yaml_files import read_yaml
from tisim.runs.combinations import Choice, ChoicesByKey


@cache
def default_values(command: str) -> dict[str, Any]:
    source = ConfigFiles(read_yaml)
    contents = map(source.content, source.order(CONF / f"{command}.yaml"))
    return {key: value for content in contents for key, value in content.items() if key != "defaults"}


def default_grid() -> ChoicesByKey:
    return {
        key: [Choice(value if isinstance(value, str) else json.dumps(value), value)]
        for key, value in default_values("run").items()
    }
