"""What streams are called, and the small words of sentences. Loads no plotting library."""

from collections.abc import Iterable

from tisim.metrics.metric import Metric

LOOP = "loop"
"""In place of a stream, for the metrics of a closed loop as a whole."""

TRAINED_MARK = "\N{DAGGER}"
"""Follows a predictor's name where it ran on a clip that it was trained on."""

SIDES = {"human": "Human to robot", "robot": "Robot to human", LOOP: "Closed loop"}
"""Per stream, its direction."""

ONE_USER = " It is of one user in each run: the one who missed most deadlines."
"""Ends the caption of whatever is drawn from the detailed tables of a shared link."""


def measure_words(metric: Metric) -> str:
    """A metric in a sentence, where "PSNR" alone would not say which."""
    return f"{metric.label} over the missed ticks" if metric.over_missed_ticks else metric.label


def shorten(text: str, width: int = 36) -> str:
    """Cut a name that would crowd out the plot. A path keeps its end, and a phrase both its ends."""
    if len(text) <= width:
        return text
    start = 2 * width // 3 if " " in text and "/" not in text else 0
    return f"{text[:start]}…{text[len(text) + start + 1 - width :]}"


def with_origin(name: str, generated: bool) -> str:
    """The name of generated data always says so."""
    return f"{name} (generated)" if generated and "generated" not in name else name


def ordinal(rank: int) -> str:
    endings = {1: "st", 2: "nd", 3: "rd"} if rank % 100 not in (11, 12, 13) else {}
    return f"{rank}{endings.get(rank % 10, 'th')}"


def listing(words: list[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentence(text: str, names: Iterable[str] = ()) -> str:
    """With a full stop, and with a capital unless it starts with one of `names`."""
    starts_with_name = text.startswith(tuple(name + after for name in names for after in " ,"))
    return f"{text if starts_with_name else text[0].upper() + text[1:]}."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
