"""One YAML file per network scenario."""
