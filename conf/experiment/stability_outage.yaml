# @package _global_
# Closed loop: stability over the length of an outage that comes four times a second, on a 5 ms link.
mode: closed_loop
scenario: outage
duration: 10s
seeds: 3
scenario.link.delay: 5ms
scenario.link.outage.every: 250ms
scenario.link.outage.duration: 25ms,50ms,100ms,150ms,200ms,225ms
predictor: hold,linear,dmd_smv,model_mediated
