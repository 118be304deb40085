# Repeats the newest sample that has arrived.
name: hold
_target_: tisim.predictors.classical.simple.Hold
compute_time: 0  # or a time, or measured
