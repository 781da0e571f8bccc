"""The lecture as Hypothesis properties. Start with claims/, which has a file for each of the seven claims."""
