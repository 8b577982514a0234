"""The rules of judging that the worker, which executes, and the judge, which rules, must agree on."""
