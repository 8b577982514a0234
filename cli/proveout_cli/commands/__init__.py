"""One module for each group of commands. None is imported until its command runs."""
