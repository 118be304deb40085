"""Reading a measurement of a link."""
