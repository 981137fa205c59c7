"""Taking a camera's frames in: the sensors, refusals, cuts and the vehicle's own body."""
