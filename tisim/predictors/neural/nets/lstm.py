"""Two stacked LSTM layers of 128 units (Hochreiter and Schmidhuber, 1997)."""

from torch import Tensor, nn


class Lstm(nn.Module):
    width, outputs = 64, 128

    def __init__(self, dropout: float = 0.2) -> None:
        super().__init__()
        self.layers = nn.LSTM(self.width, self.outputs, num_layers=2, dropout=dropout, batch_first=True)
        self.final = nn.LayerNorm(self.outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        """(rows, tokens, width) to (rows, tokens, outputs)."""
        return self.final(self.layers(tokens)[0])
