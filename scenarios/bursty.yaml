# Illustrative: the loss rate of `lossy`, in Gilbert-Elliott bursts of ten packets on average.
deadline: 1ms
link:
  delay: 500us
  loss: 5%
  burst: 10
