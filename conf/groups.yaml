# What an experiment is composed on: the groups that it may override. The command's defaults lie beneath it.
defaults:
  - scenario: null
  - predictor: null
  - _self_
