task: Make express a runtime dependency in package.json, and add a start script.
network: none
max_iterations: 1
criteria:
  - id: runtime
    prompt: package.json lists express under dependencies.
    check: {file: package.json, at: dependencies.express}
  - id: start
    prompt: package.json has a start script.
    check: {file: package.json, at: scripts.start}
