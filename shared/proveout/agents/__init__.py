"""The agents that Proveout can drive, as data. `entry` holds the words for describing one."""
