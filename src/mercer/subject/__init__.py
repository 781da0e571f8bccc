"""The kernel under test: how it is called, how far its values may err, and what shows a fault in it."""
