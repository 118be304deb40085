# @package _global_
# Loss rate by mean burst length, in packets, on a link without delay.
scenario: ideal
duration: 10s
seeds: 5
scenario.link.loss: 1%,5%,20%
scenario.link.burst: 2,10,50
predictor: hold,baseline,dmd,dmd_smv
