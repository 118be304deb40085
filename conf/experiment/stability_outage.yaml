# @package _global_
# Closed loop: stability over the length of an outage that comes every second.
mode: closed_loop
scenario: outage
duration: 5s
seeds: 3
scenario.link.outage.duration: 25ms,50ms,100ms,200ms,400ms
predictor: hold,linear,dmd_smv,model_mediated
