# Illustrative: shared Wi-Fi. Contention and link-layer retries give delay a long tail and keep packets
# in order. Loss is rare and bursty, and now and then the radio leaves to scan other channels.
deadline: 10ms
link:
  delay: 3ms
  jitter: 2ms
  distribution: lognormal
  correlation: 0.9
  fifo: true
  loss: 0.5%
  burst: 3
  outage:
    duration: 50ms
    every: 10s
    random: true
