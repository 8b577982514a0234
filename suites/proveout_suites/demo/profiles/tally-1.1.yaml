extends: base.yaml
labels: {tally: 1.1}
files: {VERSION: ../tally/VERSION-1.1}
