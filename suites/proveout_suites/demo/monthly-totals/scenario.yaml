task: |
  Use the `tally` command to total expenses.csv by month, and save its JSON output as totals.json.
fixture: fixture/
verifier: hidden/
verify: sh check.sh
protect: [expenses.csv]
solution: solve.sh
network: none
limits: {wall_seconds: 120}
