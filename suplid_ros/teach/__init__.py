"""Teaching a detector what is normal, from unlabelled recordings."""
