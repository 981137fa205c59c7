"""Plumbing that knows nothing of pictures: errors, files, threads, progress."""
