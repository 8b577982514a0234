# Paths are relative to this file. Only `task` and `verify` are required.
task: The test in tests/ fails. Fix greet.sh so that it passes.

fixture: fixture/        # becomes the agent's workspace
verifier: hidden/        # the agent never sees this; it is laid over the copy that is checked
verify:                  # shell commands, run in that copy; all must exit 0
  - sh tests/test_greet.sh && sh test_other_names.sh
protect: ["tests/**"]    # changing these is tampering
solution: solve.sh       # `proveout validate` runs it to show that the task can be solved
network: none            # or public, or a list of hosts
limits: {wall_seconds: 600}
