"""The scripted model: a server that speaks providers' formats and plays a script. It has no intelligence at all."""
