# Continues the recent slope.
name: linear
_target_: tisim.predictors.classical.simple.Linear
span: 10  # steps that the slope is taken over
later_samples: false  # true corrects a forecast by the samples after its gap
compute_time: 0  # or a time, or measured
