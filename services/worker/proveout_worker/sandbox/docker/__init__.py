"""The `docker` backend.

A container has no network. Its process 1 is the resident, which runs on Python lent from this machine, and everything
passes through its standard streams. So the image needs only /bin/sh, and the engine need share no files with us.
"""
