extends: agent.yaml
skills: [../products/release-notes]
