"""Links: what happens to each packet."""
