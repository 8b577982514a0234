"""The judge: reads sealed evidence, executes nothing, rules, and speaks for the user.

Consumes EvidenceSealed. Asks the gateway for a session when it needs a model. Emits CriterionJudged and TurnJudged.
"""
