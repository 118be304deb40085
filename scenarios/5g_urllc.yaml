# Millimetre-wave 5G with URLLC features. Lognormal delay, fitted to the median and 99th percentile of
# the DETERMINISTIC6G project's one-way histograms PD-Wireless-5G-3a (CC BY-ND 4.0,
# github.com/DETERMINISTIC6G/deterministic6g_data). Histograms show neither loss nor correlation,
# so there is none here.
deadline: 1ms
link:
  distribution: lognormal
forward:  # uplink: p50 0.687 ms, p99 0.916 ms
  delay: 692us
  jitter: 86us
backward:  # downlink: p50 0.763 ms, p99 1.08 ms
  delay: 771us
  jitter: 116us
