"""The command layer. Only it knows Hydra, apart from the `instantiate` that builds nested targets."""
