"""What metrics and streams are called, and how their numbers are written. Loads no plotting library."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

BLANK = "\N{EN DASH}"
"""Stands for an empty value."""

LOOP = "loop"
"""In place of a stream, for the metrics of a closed loop as a whole."""

GAIN = "psnr_gain_db"
"""The paired difference in PSNR from the reference predictor, which no stored table holds."""

TRAINED_MARK = "\N{DAGGER}"
"""Follows a predictor's name where it ran on a clip that it was trained on."""

SIDES = {"human": "Human to robot", "robot": "Robot to human", LOOP: "Closed loop"}
"""Per stream, its direction."""


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str = ""
    better: int = 0
    """1 if higher is better, -1 if lower is, 0 if neither."""
    decimals: int | None = None
    """Decimal places shown; three significant digits if None."""
    scale: float = 1.0
    """From the stored value to the shown one: rates are stored as fractions and shown as percentages."""
    signed: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        """The stored values that are possible, beyond which no interval is drawn."""
        return -math.inf if self.signed else 0, 100 / self.scale if self.unit in ("%", "dB") else math.inf

    @property
    def label(self) -> str:
        return axis_label(self.name, self.unit)

    def number(self, value: float) -> str:
        """A stored value in the shown unit, without that unit."""
        if self.decimals is None or not math.isfinite(value):
            return significant(value * self.scale)
        return f"{value * self.scale:z.{self.decimals}f}"

    def spread(self, value: float, margin: float) -> str:
        """Such as "27.3 ± 0.4", or the value alone where it has no margin."""
        if not margin > 0:
            return self.number(value)
        if self.decimals is None:
            return f"{self.number(value)} ± {significant(margin * self.scale, 2)}"
        return f"{self.number(value)} ± {self.number(max(margin, 10.0**-self.decimals / self.scale))}"

    def quantity(self, value: float, margin: float = math.nan) -> str:
        """A stored value with its unit."""
        return with_unit(self.spread(value, margin), self.unit)

    def span(self, values: Collection[float]) -> str:
        """Such as "1% to 5%", or one value if both ends are the same."""
        return " to ".join(dict.fromkeys(map(self.quantity, (min(values), max(values)))))

    @property
    def difference(self) -> "Metric":
        """How to write the difference between two values of this metric."""
        decimals = None if self.decimals is None else self.decimals + 1
        return replace(self, unit="points" if self.unit == "%" else self.unit, decimals=decimals)


METRICS = {
    "accuracy": Metric("accuracy", "%", 1, decimals=2, signed=True),
    "psnr_db": Metric("PSNR", "dB", 1, decimals=1, signed=True),
    GAIN: Metric("gain over hold", "dB", 1, decimals=2, signed=True),
    "accuracy_all": Metric("all-tick accuracy", "%", 1, decimals=3, signed=True),
    "psnr_all_db": Metric("all-tick PSNR", "dB", 1, decimals=1, signed=True),
    "psnr_now_db": Metric("PSNR with waiting", "dB", 1, decimals=1, signed=True),
    "loss_rate": Metric("lost", "%", -1, scale=100),
    "late_rate": Metric("late", "%", -1, scale=100),
    "deadline_miss_rate": Metric("deadline misses", "%", -1, scale=100),
    "uncovered_rate": Metric("uncovered ticks", "%", -1, scale=100),
    "perceptible_miss_rate": Metric("perceptible misses", "%", -1, scale=100),
    "overrun_rate": Metric("overruns", "%", -1, scale=100),
    "withheld_rate": Metric("withheld", "%", scale=100),
    "delay_mean_ms": Metric("mean delay", "ms", -1),
    "delay_p99_ms": Metric("p99 delay", "ms", -1),
    "burst_mean": Metric("mean burst", "ticks", -1),
    "packets_per_s": Metric("packets", "1/s"),
    "bytes_per_s": Metric("traffic", "B/s"),
}
LOOP_METRICS = {
    "stable": Metric("stable runs", "%", 1, decimals=0, scale=100),
    "position_error_mm": Metric("position error", "mm", -1),
    "force_error_n": Metric("force error", "N", -1),
    "penetration_mm": Metric("penetration", "mm", -1),
    "peak_force_n": Metric("peak force", "N", -1),
    "injected_energy_j": Metric("injected energy", "J", -1, signed=True),
    "displayed_stiffness_n_per_m": Metric("displayed stiffness", "N/m", signed=True),
    "ringing_growth_per_s": Metric("ringing growth", "1/s", -1, signed=True),
}
USER_METRICS = {
    "worst_psnr_all_db": Metric("worst user's PSNR", "dB", 1, decimals=1, signed=True),
    "worst_perceptible_miss_rate": Metric("worst user's misses", "%", -1, scale=100),
    "fairness": Metric("fairness", "", 1, decimals=3),
}
"""Of a shared link, as `across_users` defines them."""
METRICS |= LOOP_METRICS | USER_METRICS


def measure_words(name: str | None) -> str:
    """A metric in a sentence, where "PSNR" alone would not say which."""
    return "PSNR over the missed ticks" if name == "psnr_db" else METRICS[str(name)].name


def with_unit(number: str, unit: str) -> str:
    return f"{number}{'' if unit in ('', '%') else ' '}{unit}"


def axis_label(name: str, unit: str) -> str:
    return name[0].upper() + name[1:] + (f" ({unit})" if unit else "")


def significant(value: float, digits: int = 3) -> str:
    """`digits` significant digits, in plain notation wherever that is short. Whole digits are all kept."""
    if math.isnan(value):
        return BLANK
    if 10**digits - 0.5 <= abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:z.{digits}g}"


def shorten(text: str, width: int = 36) -> str:
    """Cut a name that would crowd out the plot, keeping its end, where paths differ."""
    return text if len(text) <= width else "…" + text[1 - width :]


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
