# @package _global_
# How many packets does each predictor save? A predictive sender on a perfect link, as its threshold varies.
scenario: ideal
duration: 20s
scenario.transport.predictive: true
scenario.transport.threshold: 0.5,0.75,1,1.25,1.5,2,3
predictor: hold,linear,ar,dmd_smv
