task: Write server.js with the routes /items and /health.
network: none
max_iterations: 1
criteria:
  - id: items
    prompt: server.js registers a GET route for /items.
    check: {file: server.js, matches: ^app\.get\("/items"}
  - id: health
    prompt: server.js registers a GET route for /health.
    check: {file: server.js, matches: ^app\.get\("/health"}
