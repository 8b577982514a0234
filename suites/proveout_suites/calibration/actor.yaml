name: calibration-actor
agent: reference
model: scripted
provider: {script: script.yaml}
