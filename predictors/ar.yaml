# A Burg autoregression per channel, fitted to the last 1,024 samples.
name: ar
_target_: tisim.predictors.classical.autoregressive.Autoregressive
order: 128
update_interval: 100  # ticks between fits
later_samples: false  # true corrects a forecast by the samples after its gap
compute_time: 0  # or a time, or measured
