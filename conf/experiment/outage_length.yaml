# @package _global_
# How long an outage can each predictor bridge? One outage a second, on an otherwise good link.
scenario: outage
seeds: 5
scenario.link.outage.duration: 10ms,25ms,50ms,100ms,200ms
predictor: hold,baseline,dmd,dmd_smv
