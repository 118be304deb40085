# Continues the recent slope.
name: linear
_target_: tisim.predictors.classical.simple.Linear
span: 10  # steps that the slope is taken over
compute_time: 0  # or a time, or measured
