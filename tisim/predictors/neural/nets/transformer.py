"""One Transformer encoder layer (Vaswani et al., 2017), normalised first."""

from torch import Tensor, nn


class Transformer(nn.Module):
    """Written out, since the stock layer's reshaping costs more than its arithmetic on so few tokens."""

    width = outputs = 64

    def __init__(self, hidden: int = 192, dropout: float = 0.1) -> None:
        super().__init__()
        width = self.width
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )
        self.dropout, self.final = nn.Dropout(dropout), nn.LayerNorm(width)

    def forward(self, tokens: Tensor) -> Tensor:
        """(rows, tokens, width) to the same shape."""
        x = self.norm(tokens)
        attention = (self.query(x) @ self.key(x).mT * self.width**-0.5).softmax(-1)
        tokens = tokens + self.dropout(self.mix(attention @ self.value(x)))
        return self.final(tokens + self.dropout(self.feed_forward(tokens)))
