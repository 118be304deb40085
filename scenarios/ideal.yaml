# No impairment: every packet arrives as it is sent. The base for a link of your own.
deadline: 1ms
