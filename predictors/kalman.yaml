# A Kalman filter per channel on a level with a decaying slope. Each fit picks its noise ratio.
name: kalman
_target_: tisim.predictors.classical.kalman.Kalman
damping: 0.95  # share of the slope that is left after a step
update_interval: 100  # ticks between fits
later_samples: false  # true corrects a forecast by the samples after its gap
compute_time: 0  # or a time, or measured
