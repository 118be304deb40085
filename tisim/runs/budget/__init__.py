"""Searching for the worst link that a predictor tolerates."""
