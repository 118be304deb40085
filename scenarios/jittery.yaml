# Illustrative: nothing is lost, but delay is uniform from 1 to 9 ms, so packets overtake each other
# and a quarter of them are late.
deadline: 7ms
link:
  delay: 5ms
  jitter: 4ms
