# A reference: draws a line to a later sample where a long deadline has let one arrive, and otherwise holds.
name: interpolate
_target_: tisim.predictors.classical.simple.Interpolate
compute_time: 0  # or a time, or measured
