"""Measuring accuracy on the benchmarks: `suplid eval`."""
