"""Labelled pictures: scenes to learn from, and benchmarks to measure on."""
