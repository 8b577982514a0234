# The agent that the other profiles share. Alone, it is the baseline: the same agent without your product.
agent: claude-code
model: claude-sonnet-4-6
