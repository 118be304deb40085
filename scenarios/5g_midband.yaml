# Mid-band 5G. Lognormal delay, fitted to the median and 99th percentile of the DETERMINISTIC6G
# project's one-way histograms PD-Wireless-5G-2a (CC BY-ND 4.0,
# github.com/DETERMINISTIC6G/deterministic6g_data). Histograms show neither loss nor correlation,
# so there is none here.
deadline: 10ms  # near the 99th percentile; no packet would meet 1 ms
link:
  distribution: lognormal
forward:  # uplink: p50 6.41 ms, p99 9.94 ms
  delay: 6.526ms
  jitter: 1.243ms
backward:  # downlink: p50 5.3 ms, p99 10.8 ms
  delay: 5.556ms
  jitter: 1.75ms
