extends: base.yaml
labels: {tally: 1.0}
files: {VERSION: ../tally/VERSION-1.0}
