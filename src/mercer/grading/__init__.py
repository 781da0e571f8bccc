"""Grade a class: intake, isolation, scoring, feedback and export."""
