"""From pixels to metres: the lens, tf, the ground and its pitch."""
