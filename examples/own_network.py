"""Train a small GRU of your own, and rank it against mixture: python examples/own_network.py

It learns from generated runs for a few seconds. For real use, add data="FOLDER" and drop the preset.
"""

from torch import nn

from tisim.paper.run import evaluate
from tisim.paper.settings import EvaluateSettings
from tisim.training.run import train
from tisim.training.settings import TrainSettings


class Gru(nn.Module):
    """From tokens (rows, tokens, 64) to (rows, tokens, 32)."""

    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(64, 32, batch_first=True)

    def forward(self, tokens):
        return self.gru(tokens)[0]


folder = train(TrainSettings(network="__main__.Gru", predictor="baseline", preset="quick", out="gru"))
ranking = EvaluateSettings(
    predictor=[str(folder)],
    reference="mixture",
    trace=["generated/tap_and_hold"],
    duration="10s",
    figure={"width": "column", "panels": ["psnr_gain_db"]},
    out="ranking",
)
print(evaluate(ranking))  # the page; its figures and LaTeX tables are beside it
