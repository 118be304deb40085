"""The command layer, and the only one that knows Hydra."""
