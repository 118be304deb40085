# @package _global_
# Delay by jitter, against a deadline of 5 ms. Lognormal delays are never negative.
scenario: ideal
scenario.deadline: 5ms
scenario.link.distribution: lognormal
duration: 10s
seeds: 3
scenario.link.delay: 2ms,5ms,10ms,20ms
scenario.link.jitter: 500us,2ms,5ms
predictor: hold,ar,dmd_smv
