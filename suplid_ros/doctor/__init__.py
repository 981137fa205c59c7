"""`suplid doctor`. It must start with no library installed, so each check imports its own."""
