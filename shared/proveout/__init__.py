"""Proveout's library: definitions, events, the log, blobs, folds and wire formats."""

__version__ = "0.1.0"
