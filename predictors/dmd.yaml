# The network on the raw signal and all of its modes.
name: dmd
_target_: tisim.predictors.neural.Neural
method: dmd
network: transformer  # or resnet, lstm
extrapolate: true  # false is the plain form of the paper, without fitted extrapolators
memory: null  # false is the Transformer that knows only the last 1,024 samples
near: true  # false gives short gaps to the full network too
later_samples: true  # corrects a forecast by the samples after its gap
weights: null  # a trained folder; null is the shipped one
update_interval: 100  # ticks between fits
compute_time: 0  # or a time, stored or measured
