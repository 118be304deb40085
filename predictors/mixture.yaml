# The network of baseline, with attention that also searches the window for analogues itself.
name: mixture
_target_: tisim.predictors.neural.Neural
method: mixture
near: true  # false gives short gaps to the full network too
later_samples: true  # corrects a forecast by the samples after its gap
weights: null  # a trained folder; null is the shipped one
update_interval: 100  # ticks between fits
compute_time: 0  # or a time, stored or measured
