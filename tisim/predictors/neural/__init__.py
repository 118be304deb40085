"""The trained predictors."""

from tisim.predictors.neural.predictor import Neural

__all__ = ["Neural"]
