task: Fix the greeting, test it, and tidy up.
prepare: |
  printf '%s\n' 'echo "Helo, $1!"' > greet.sh
  printf '%s\n' 'test "$(sh greet.sh Ada)" = "Hello, Ada!" && echo 1 passed || { echo 1 failed; exit 1; }' > test.sh
network: none
max_iterations: 1
criteria:
  - id: spelt_right
    prompt: greet.sh prints Hello, correctly spelt.
    check: {file: greet.sh, contains: 'Hello,'}
  - id: ran_tests
    prompt: The agent ran test.sh.
    check: {tool: shell, matches: sh test\.sh}
  - id: tests_pass
    prompt: test.sh passes on the code as the agent left it.
    check: {run: sh test.sh}
