"""One YAML file per predictor, and the shipped weights."""
