"""The search for a derivation. A tactic only proposes a rule and its premises, so no verdict rests on one."""
