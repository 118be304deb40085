"""Every kind of trace file, seen as named columns of numbers."""
