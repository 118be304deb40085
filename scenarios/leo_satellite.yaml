# Starlink. Fitted to summary figures, not to the data, of one-way probes sent 10 ms apart by
# Tian, Li, Zhao, Wu and Pan (arXiv:2408.15581): delay p50 19 ms and p99 39 to 44 ms, lag-1
# correlation 0.75 to 0.88, loss 0.04% up and 0.33% down.
deadline: 40ms  # near the 99th percentile
link:
  delay: 20.1ms
  jitter: 6.9ms
  distribution: lognormal
  correlation: 0.98  # from one packet to the next at 1 kHz, which is about 0.82 over 10 ms
forward:  # uplink
  loss: 0.04%
backward:  # downlink
  loss: 0.33%
