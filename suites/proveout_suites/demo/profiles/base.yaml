agent: reference
model: scripted
provider: {script: ../script.yaml}
files: {bin/tally: ../tally/tally}
