"""Scenarios: their keys, their files, and which value wins."""
