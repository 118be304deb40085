"""Each feature timed beside its peer, in one run on one core."""
