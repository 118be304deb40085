"""Forecasts of a haptic stream from its history."""
