"""One camera over time: a Frame goes in, and an Observation comes out."""
