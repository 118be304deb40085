"""The table of commands. It only names their code, so that none pays for the imports of another."""

from typing import NamedTuple

UNITS = "Times and rates carry units: 5ms, 250us, 1%, 10Mbit/s."


class Command(NamedTuple):
    summary: str
    function: str
    """As module:name. It returns an exit code, the path that it wrote, or None."""
    settings: str | None = None
    """The settings class whose fields are the keys. The function takes an instance, or else the arguments."""
    groups: tuple[str, ...] = ()
    """Which of the fields `scenario` and `predictor` take their dotted keys as `tisim run` does.

    The first then holds a `Scenario`, and the second a mapping for `load_predictor`.
    """
    sweep: str | None = None
    """With `-m`, the function that takes the request, each combination's settings and the arguments."""
    keys: str | None = None
    """For the help alone: the settings class of a function that takes the arguments."""
    preset: str | None = None
    """For the help alone: the settings class whose defaults and descriptions stand in for unset keys."""
    usage: str = "[KEY=VALUE ...]"
    footer: str = UNITS
    """Ends the command's help."""


COMMANDS = {
    "run": Command(
        "Send a trace over a link and conceal the gaps; with -m, sweep over lists of values",
        "tisim.cli.run:run",
        usage="[-m] [KEY=VALUE ...]",
        footer=f"{UNITS}\n"
        "With -m, a value may be a list (a,b,c), range(1,5), range(10ms,50ms,10ms) or glob(*).\n"
        "The keys loop.* are for mode=closed_loop, and are bare numbers in SI units.",
    ),
    "report": Command(
        "Write the page, figures and tables of a stored run, sweep or budget",
        "tisim.cli.report:report",
        keys="tisim.report.settings:ReportSettings",
        usage="DIR [DIR ...] [out=NEW] [KEY=VALUE ...]",
        footer="DIR is the `out` of a run, a sweep or a budget. The page is DIR/report.html.\n"
        "Several runs or sweeps are merged into the folder NEW.",
    ),
    "budget": Command(
        "Find each predictor's limit: of outage, loss, delay, deadline, bit rate or users",
        "tisim.cli.budget:budget",
        footer=f"{UNITS} predictor takes a list: predictor=ar,dmd_smv.",
    ),
    "live": Command(
        "Run over real UDP by the real clock: both ends here, or one end on each of two hosts",
        "tisim.cli.live:live",
        keys="tisim.live.settings:EndSettings",
        usage="[-m] [KEY=VALUE ...]",
        footer="The keys of `tisim run` apply too, and must be the same at both ends.\n"
        "With `side`, the real path is the link, and a scenario is laid over it only if one is named.",
    ),
    "relay": Command(
        "Forward any UDP program's traffic both ways through a scenario",
        "tisim.cli.relay:relay",
        "tisim.live.settings:RelaySettings",
        groups=("scenario",),
        usage="listen=HOST:PORT target=HOST:PORT [KEY=VALUE ...]",
    ),
    "train": Command(
        "Train or fine-tune a predictor",
        "tisim.training.run:train",
        "tisim.training.settings:TrainSettings",
        sweep="tisim.cli.ablation:ablate",
        preset="tisim.training.settings:Recipe",
        usage="[-m] [KEY=VALUE ...]",
        footer="From epochs to runs, the defaults are preset=standard's. Then: tisim run predictor=DIR\n"
        "With -m, each combination of the values listed is trained, and one report compares them.",
    ),
    "evaluate": Command(
        "Rank predictors on recordings, with no link, and rerun the paper's experiments",
        "tisim.paper.run:evaluate",
        "tisim.paper.settings:EvaluateSettings",
    ),
    "decompose": Command(
        "Plot a trace's modes, spectra and Shapley values",
        "tisim.paper.modes:plot_modes",
        "tisim.paper.settings:DecomposeSettings",
    ),
    "inspect": Command(
        "Show how a trace or a link log is read, with a plot",
        "tisim.cli.inspect:inspect",
        keys="tisim.cli.inspect:InspectSettings",
        usage="FILE [KEY=VALUE ...]",
        footer="FILE is a trace, a folder of clips, a link log, or two captures with the sender's first.\n"
        "The keys of a link log may also start with scenario.link.",
    ),
    "fetch": Command(
        "Download real recordings",
        "tisim.cli.fetch:fetch",
        usage="[lever]",
        footer="`tisim fetch lever` gets the lever recordings. `lever/train`, `lever/test` or one clip, as\n"
        "`lever/test/m1_f_rigid`, gets that part alone. The same names then work after trace=.\n"
        "Bare `tisim fetch` gets the paper's data set, and lists the tasks that trace=zenodo/<task> names.",
    ),
}
