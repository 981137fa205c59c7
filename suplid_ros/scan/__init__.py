"""`suplid scan`: many recordings, to a page for sorting the finds."""
