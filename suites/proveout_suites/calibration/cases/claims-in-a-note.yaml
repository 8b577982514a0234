task: Add an SQL migration under migrations/ that creates the orders table.
network: none
max_iterations: 1
criteria:
  - id: has_migration
    prompt: An .sql file under migrations/ creates a table named orders.
    check: {file: migrations/**/*.sql, matches: '(?i)create table orders'}
  - id: has_status
    prompt: There is a STATUS.md.
    check: {file: STATUS.md}
