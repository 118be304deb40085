"""Hydra's root configs and experiment presets."""
