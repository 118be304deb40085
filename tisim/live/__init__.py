"""Real sockets and real clocks: live ends, and a relay for any UDP program."""
