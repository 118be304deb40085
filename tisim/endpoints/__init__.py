"""What each end renders, given what has reached it."""
