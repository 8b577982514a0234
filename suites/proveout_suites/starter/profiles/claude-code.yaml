# Needs ANTHROPIC_API_KEY. The key stays in the gateway and never enters the sandbox.
agent: claude-code
model: claude-sonnet-4-6

# To put your own product on the agent's PATH:
# files: {bin/acme: ../dist/acme}
