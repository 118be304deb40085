"""`tisim fetch`: download a data set, and say how to name its traces."""

import shlex
from collections.abc import Sequence

from tisim.core.errors import InputError
from tisim.traces import zenodo


def fetch(arguments: Sequence[str]) -> None:
    if arguments:
        raise InputError(f"fetch takes no arguments, and was given '{arguments[0]}'")
    tasks = zenodo.fetch()
    print(f"The data set is in {zenodo.cache_folder()}. Its tasks:")
    print("\n".join(f"  {shlex.quote(f'trace=zenodo/{task}')}" for task in tasks))
