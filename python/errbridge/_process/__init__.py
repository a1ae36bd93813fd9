"""Runs code in a worker process, so that a crash there is an error here."""
