"""Patterns for the words in columns' names and cells."""

from geodbscan.inputs.vocabulary import plain


def any_of(words: str) -> str:
    """A regular expression for any of these words, to search for in text that is made `plain`."""
    return "|".join(map(plain, words.split()))
