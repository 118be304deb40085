# The defaults of `tisim run` and `tisim budget`. `tisim run --help` describes every key.
defaults:
  - _self_
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

trace: generated/tap_and_hold
duration: 30s
trace_seed: 0
scenario: outage
predictor: dmd_smv
mode: replay
seed: 0
seeds: 1
samples: false
device: auto
plots: true
out: null

hydra:
  # tisim names the folders and stores each job's config itself.
  output_subdir: null
  sweep:
    subdir: .
  job:
    name: tisim
    chdir: false
