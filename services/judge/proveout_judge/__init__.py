"""The judge: reads sealed evidence, executes nothing, and rules.

Consumes EvidenceSealed. Emits TurnJudged.
"""
