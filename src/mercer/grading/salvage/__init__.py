"""Load what works in a student's script or notebook. The sandbox runs this, so it never imports the reference."""
