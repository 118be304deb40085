# Illustrative: about 15,000 km of fibre at 5 us a kilometre, with a little queueing and loss on the way.
deadline: 80ms
link:
  delay: 75ms
  jitter: 1ms
  distribution: pareto
  correlation: 0.9
  fifo: true
  loss: 0.1%
  burst: 2
