"""The `proveout` command, and the only place that assembles services."""
