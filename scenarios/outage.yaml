# Illustrative: a link that meets its deadline, but fails in both directions for 100 ms every second.
# The seed sets when in the second that happens.
deadline: 1ms
link:
  delay: 500us
  outage:
    duration: 100ms
    every: 1s
