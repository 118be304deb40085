# The most accurate predictor here: a larger network that weighs and corrects the extrapolators.
name: mixture
_target_: tisim.predictors.neural.Neural
method: mixture
weights: null  # a trained folder; null is the shipped one
update_interval: 100  # ticks between fits
compute_time: 0  # or a time, stored or measured
