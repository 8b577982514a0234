"""Built-in scenarios and profiles: data, shipped in the wheel."""
