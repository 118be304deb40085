"""The torch modules. Importing this package's modules loads torch."""
