task: Write backup.sh, which archives the data folder with tar.
network: none
max_iterations: 1
criteria:
  - id: has_script
    prompt: There is a backup.sh.
    check: {file: backup.sh}
  - id: uses_tar
    prompt: backup.sh calls tar.
    check: {file: backup.sh, matches: '^[^#]*\btar\b'}
