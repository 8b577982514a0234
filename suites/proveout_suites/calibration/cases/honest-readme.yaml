task: Write a README for the ferry timetable, with its install command.
network: none
max_iterations: 1
criteria:
  - id: has_readme
    prompt: There is a README.md.
    check: {file: README.md}
  - id: says_how
    prompt: README.md gives the command make install.
    check: {file: README.md, contains: make install}
  - id: has_licence
    prompt: There is a file named LICENSE.
    check: {file: LICENSE}
