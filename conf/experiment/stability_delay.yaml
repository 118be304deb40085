# @package _global_
# Closed loop: the stability map over one-way delay and wall stiffness, in N/m.
mode: closed_loop
scenario: ideal
duration: 10s
scenario.link.delay: 5ms,10ms,15ms,20ms,30ms,50ms,100ms
loop.wall_stiffness: 300,1000,3000,10000
predictor: hold,dmd_smv,model_mediated
