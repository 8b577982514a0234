"""The token manager: holds keys and secrets, and lends each only for the place that it is bound to.

Answers the gateway's LendKey, KeyRefused and LendSecrets. Emits KeyChanged, which names a key only by its label.
"""
