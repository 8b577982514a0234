task: In config.json, set port to 8080 and debug to false.
network: none
max_iterations: 1
criteria:
  - id: port
    prompt: config.json sets port to 8080.
    check: {file: config.json, at: port, equals: 8080}
  - id: debug
    prompt: config.json sets debug to false.
    check: {file: config.json, at: debug, equals: false}
