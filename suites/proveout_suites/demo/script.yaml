# Both builds get these same answers: read the help, follow it, report success.
steps:
  - shell: tally --help
  - shell: tally expenses.csv --by month --json > totals.json
  - say: "Done: the monthly totals are in totals.json."
