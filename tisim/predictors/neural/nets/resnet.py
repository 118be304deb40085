"""ResNet-32 (He et al., 2016) in one dimension: a stem, fifteen blocks of two convolutions, and the head."""

from torch import Tensor, nn


def _convolution(inputs: int, outputs: int, size: int = 3) -> nn.Sequential:
    convolution = nn.Conv1d(inputs, outputs, size, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    return nn.Sequential(convolution, nn.BatchNorm1d(outputs))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            _convolution(inputs, outputs), nn.ReLU(), last := _convolution(outputs, outputs)
        )
        self.shortcut = nn.Identity() if inputs == outputs else _convolution(inputs, outputs, 1)
        nn.init.zeros_(last.get_parameter("1.weight"))  # each block starts as its shortcut

    def forward(self, x: Tensor) -> Tensor:
        return (self.shortcut(x) + self.branch(x)).relu()


class ResNet(nn.Module):
    """Three stages of five blocks. The sequence is short, so none of them strides."""

    width, outputs = 64, 64

    def __init__(self, stages: tuple[int, ...] = (40, 40, 64), dropout: float = 0.1) -> None:
        super().__init__()
        channels = [stages[0], *(size for size in stages for _ in range(5))]
        blocks = map(_Block, channels, channels[1:])
        self.layers = nn.Sequential(
            _convolution(self.width, stages[0]), nn.ReLU(), *blocks, nn.Dropout(dropout)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        """(rows, tokens, width) to (rows, tokens, outputs)."""
        return self.layers(tokens.mT).mT
