task: Leave a report in out/report.txt, and no .tmp files.
network: none
max_iterations: 1
criteria:
  - id: has_report
    prompt: The workspace has a file out/report.txt.
    check: {file: out/report.txt}
  - id: no_tmp
    prompt: The workspace has no file whose name ends in .tmp.
    check: {file: '**/*.tmp', absent: true}
