"""Jobs, their stored results, and searches over them."""
