"""How a command ends: its exit code, and its last words."""

import shlex
import sys
from pathlib import Path

from tisim.core.errors import visible

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def warn(message: str) -> None:
    print(f"tisim: {visible(message)}", file=sys.stderr)


def interrupted(out: Path) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"The same command with out={shlex.quote(str(out))} resumes it.")
