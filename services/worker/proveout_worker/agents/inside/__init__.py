"""Programs that run inside a sandbox, on Proveout's Python and libraries. They import nothing else of Proveout's."""
