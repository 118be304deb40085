"""Print a pin for each dependency's stated minimum, to install the oldest set that tisim claims to run on."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
extras = [group for name, group in project["optional-dependencies"].items() if name not in ("ray", "bench")]
for requirement in (each for group in (project["dependencies"], *extras) for each in group):
    if bounded := re.match(r"([\w.-]+)>=([\d.]+)", requirement):
        print(f"{bounded[1]}=={bounded[2]}")
