# A real agent on a scripted model: needs no key, and shows that your set-up works.
agent: reference
model: scripted
provider: {script: scripts/fix-greeting.yaml}
