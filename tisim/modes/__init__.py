"""Discrete Mode Decomposition."""
