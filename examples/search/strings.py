"""A similarity between strings that looks like a kernel, and strings to try it on."""

from hypothesis import strategies as st

WORDS = ["a", "b", "ab", "ba", "aab", "bba", "abab"]
DNA = st.text("ACGT", max_size=12)


def longest_shared(a: str, b: str) -> int:
    """The length of the longest substring that both contain."""
    return max((j - i for i in range(len(a)) for j in range(i + 1, len(a) + 1) if a[i:j] in b), default=0)
