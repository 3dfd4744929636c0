"""A real center and real node processes on one machine, with no hardware."""
