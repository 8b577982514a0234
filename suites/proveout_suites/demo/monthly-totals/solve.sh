tally expenses.csv --by=month --json >totals.json
