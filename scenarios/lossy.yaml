# Illustrative: one packet in twenty is lost, each independently of the others.
deadline: 1ms
link:
  delay: 500us
  loss: 5%
