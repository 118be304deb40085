# Closed loop only: learns the wall from the samples that arrived, and renders it at the handle's own position.
name: model_mediated
_target_: tisim.predictors.classical.model_mediated.ModelMediated
contact_force: 0.5  # newtons; a lasting force above this is taken for the wall
memory: 2s  # of contact, over which the wall is fitted
compute_time: 0  # or a time, or measured
