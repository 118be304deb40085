# The defaults of `tisim run`, `tisim budget` and `tisim.sweep`. `tisim run --help` describes every key.
defaults:
  - scenario: outage  # scenarios/
  - predictor: dmd_smv  # predictors/
  - _self_

trace: generated/tap_and_hold
duration: 30s
trace_seed: 0
mode: replay
seed: 0
seeds: null
samples: false
device: auto
plots: true
out: null
