# The network on the raw signal and the modes of highest Shapley value.
name: dmd_smv
_target_: tisim.predictors.neural.Neural
method: dmd_smv
network: transformer  # or resnet, lstm
extrapolate: true  # false is the plain form of the paper, without fitted extrapolators
weights: null  # a trained folder; null is the shipped one
update_interval: 100  # ticks between fits
compute_time: 0  # or a time, stored or measured
