extends: agent.yaml
files: {bin/flagctl: ../products/flagctl}
