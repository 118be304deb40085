# A Kalman filter per channel on a level with a decaying slope. Each fit picks its noise ratio.
name: kalman
_target_: tisim.predictors.classical.kalman.Kalman
damping: 0.95  # share of the slope that is left after a step
update_interval: 100  # ticks between fits
compute_time: 0  # or a time, or measured
