"""The lecture's claims, for estimators. Each method has a file; `every_method.py` has the claims that they share."""
