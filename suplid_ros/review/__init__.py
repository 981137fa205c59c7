"""Looking through recordings: `suplid run` and `suplid scan`, and their pages."""
