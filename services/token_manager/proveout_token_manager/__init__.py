"""The token manager: holds provider keys, and lends each only for the origin that it is bound to.

Consumes and emits no events. Answers the gateway's LendKey.
"""
