"""What pytest, `verify` and `grade` need to run the properties and report on them."""
