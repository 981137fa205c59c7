"""`suplid run`: one recording, to masks, objects and a report."""
