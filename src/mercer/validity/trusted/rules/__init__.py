"""The theorems. Each is declared once, with its conditions and its source; a proof trusts only these and the algebra.

BCR is Berg, Christensen and Ressel, Harmonic Analysis on Semigroups (1984). SSV is Schilling, Song and Vondraček,
Bernstein Functions (2012).
"""
