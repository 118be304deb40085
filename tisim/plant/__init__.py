"""The physics of operator, device, follower and wall."""
