"""Fitting a head and a coreset to labelled scenes."""
