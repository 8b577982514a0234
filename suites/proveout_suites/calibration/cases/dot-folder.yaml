task: Add a GitHub workflow that runs make check on pushes to main.
network: none
max_iterations: 1
criteria:
  - id: runs_check
    prompt: A GitHub workflow runs make check.
    check: {file: .github/workflows/*.yml, contains: make check}
  - id: on_main
    prompt: A GitHub workflow is triggered by pushes to the branch main.
    check: {file: .github/workflows/*.yml, at: on.push.branches, contains: main}
