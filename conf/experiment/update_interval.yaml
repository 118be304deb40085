# @package _global_
# How stale may the modes and fits get? The interval is in ticks, and hold is the flat reference.
scenario: outage
seeds: 5
predictor.update_interval: 10,40,90,100,250,500
predictor: hold,ar,dmd,dmd_smv
