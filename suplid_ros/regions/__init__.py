"""From a score map to things: the mask, its connected regions, and the overlay."""
