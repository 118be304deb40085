# @package _global_
# How many teleoperators fit on 10 Mbit/s, with a 5 ms deadline and a predictive sender?
scenario: ideal
duration: 10s
scenario.deadline: 5ms
scenario.transport.predictive: true
scenario.shared.rate: 10Mbit/s
scenario.shared.users: 25,50,75,100,125,150,200
predictor: hold,ar,dmd_smv
