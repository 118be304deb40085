# Illustrative: a moving mid-band 5G terminal that changes cell about every five seconds, and is cut
# off in both directions for 50 ms each time.
deadline: 10ms
link:
  delay: 6ms
  jitter: 1.2ms
  distribution: lognormal
  outage:
    duration: 50ms
    every: 5s
    random: true
