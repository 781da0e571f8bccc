"""The checks on any kernel. `catalogue` lists them, `suite` runs them, and `report` holds what they find."""
