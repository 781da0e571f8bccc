"""Functions and libraries' kernel objects, each turned into the one form that Mercer uses."""
