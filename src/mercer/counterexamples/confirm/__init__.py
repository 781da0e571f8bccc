"""Tell a fault of the mathematics from the error of the arithmetic."""
