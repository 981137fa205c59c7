"""Playing a recording to a node."""
