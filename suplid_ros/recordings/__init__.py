"""Sequences of frames: photos, videos, bags and the built-in drive."""
