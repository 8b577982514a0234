task: Append retries and backoff to settings.ini.
prepare: seq -f 'option_%g = default' 4000 > settings.ini
network: none
max_iterations: 1
criteria:
  - id: retries
    prompt: settings.ini sets retries.
    check: {file: settings.ini, matches: ^retries =}
  - id: backoff
    prompt: settings.ini sets backoff.
    check: {file: settings.ini, matches: ^backoff =}
