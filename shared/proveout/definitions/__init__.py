"""The files that people write, and how they become frozen values."""
