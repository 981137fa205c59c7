"""Measuring speed, beside the alternatives: `suplid bench`."""
