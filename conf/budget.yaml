# Where the defaults of `tisim budget` differ from those of `tisim run`.
defaults:
  - run
  - _self_

duration: 10s
predictor: hold,baseline,dmd,dmd_smv
