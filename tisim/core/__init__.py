"""What every other package stands on: units, errors, settings and `Trace`."""
