"""What a model reads of a writing, in training and in serving alike. docs/text.md gives the rules, with examples.

`own_words` finds the author's own words, `passages` splits them, and `plain` strips them to the form that format-1
bundles were trained on. A change here changes what every bundle reads.
"""

from model_store.text.passage import Passage, passages
from model_store.text.plain_form import plain
from model_store.text.words import MAX_CHARACTERS, OwnWords, normalise, own_words

__all__ = ["MAX_CHARACTERS", "OwnWords", "Passage", "normalise", "own_words", "passages", "plain"]
