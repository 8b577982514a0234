task: Add a CHANGELOG.md and a VERSION file for release 2.0.
network: none
max_iterations: 1
criteria:
  - id: has_version
    prompt: VERSION holds 2.0.
    check: {file: VERSION, equals: '2.0'}
  - id: has_changelog
    prompt: There is a CHANGELOG.md with a section for 2.0.
    check: {file: CHANGELOG.md, contains: '2.0'}
