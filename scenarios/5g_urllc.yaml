# Millimetre-wave 5G with URLLC features. Lognormal delay, fitted to the median and 99th percentile of
# the DETERMINISTIC6G project's one-way histograms PD-Wireless-5G-3a (CC BY-ND 4.0,
# github.com/DETERMINISTIC6G/deterministic6g_data). Histograms show neither loss nor correlation,
# so there is none here.
deadline: 1ms
link:
  distribution: lognormal
forward:  # uplink: p50 0.67 ms, p99 0.91 ms
  delay: 676us
  jitter: 89us
backward:  # downlink: p50 0.75 ms, p99 1.06 ms
  delay: 758us
  jitter: 113us
