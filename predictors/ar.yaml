# A Burg autoregression per channel, fitted to the last 1,024 samples.
name: ar
_target_: tisim.predictors.classical.autoregressive.Autoregressive
order: 128
update_interval: 100  # ticks between fits
compute_time: 0  # or a time, or measured
