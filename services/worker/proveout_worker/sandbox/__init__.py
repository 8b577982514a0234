"""Where agents and checks run."""
