"""Offline replay: a real agent and real tools, with the model's answers taken from a recording."""
