"""The search among items: any Python objects, which cannot be moved a little and are slow to compare."""
