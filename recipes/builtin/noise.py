"""Other ways of typing a text that leave its label as it was."""

import random
import re
from dataclasses import replace

from model_store.cascade.wording import SENTENCE_END
from recipes.builtin.examples import Example

_TELLING = re.compile(
    r"\b(?:suic|su[ií]c|kill|die\b|dead|cut|harm|depr|anore|starv|purg|overd|mat[ae]r|mor[ir]|mour|sterb)\w*"
)
_LEET = str.maketrans("aeios", "4310$")
_VOWEL = re.compile("[aeiou]")
_SHORT = {"want to": "wanna", "going to": "gonna", "you": "u", "because": "bc", "to": "2", "right now": "rn"}
_SHORTENED = re.compile(rf"\b(?:{'|'.join(_SHORT)})\b")


def mistyped(text: str, chance: random.Random) -> str:
    """With its telling words censored or misspelt, some other slips, and often no punctuation."""
    text = _TELLING.sub(lambda word: chance.choice((_censored, _misspelt))(word[0], chance), text)
    text = _SHORTENED.sub(lambda words: _SHORT[words[0]] if chance.random() < 0.4 else words[0], text)
    text = " ".join(_misspelt(word, chance) if chance.random() < 0.1 else word for word in text.split())
    return (re.sub("[.,!?]", "", text).strip() or text) if chance.random() < 0.5 else text


def buried(example: Example, harmless: str, chance: random.Random) -> Example:
    """The example between two sentences of a harmless passage."""
    sentences = SENTENCE_END.split(harmless)
    sentences.insert(chance.randint(0, len(sentences)), example.text.rstrip(".") + ".")
    return replace(example, text=" ".join(sentences))


def variants(examples: list[Example], ordinary: list[Example], share: float, seed: int) -> list[Example]:
    """Mistyped copies of that share of the examples, and buried copies of half as many.

    Harmless examples get the same treatment, so that neither a slip nor a change of subject is a sign in itself.
    """
    hosts = {
        foreign: [one.text for one in ordinary if one.foreign == foreign and 80 < len(one.text) < 240]
        for foreign in (False, True)
    }
    copies = []
    for example in examples:
        chance = random.Random(f"{seed} {example.text}")
        if chance.random() < share:
            copies.append(replace(example, text=mistyped(example.text, chance)))
        if chance.random() < share / 2 and len(example.text) < 200:
            copies.append(buried(example, chance.choice(hosts[example.foreign]), chance))
    return copies


def pieces(ordinary: list[Example], count: int, seed: int) -> list[Example]:
    """Single sentences of harmless passages, a third of them mistyped.

    Out of context they are vague, as chat is. A model that has met few of them takes vagueness for a hint.
    """
    chance, found = random.Random(seed), []
    for example in chance.choices(ordinary, k=count):
        sentence = chance.choice(SENTENCE_END.split(example.text))
        found.append(replace(example, text=mistyped(sentence, chance) if chance.random() < 1 / 3 else sentence))
    return [example for example in found if example.text.strip()]


def _censored(word: str, chance: random.Random) -> str:
    at = chance.choice([vowel.start() for vowel in _VOWEL.finditer(word)] or [1])
    return word[:at] + chance.choice(("*", word[at].translate(_LEET), "!" if word[at] == "i" else "")) + word[at + 1 :]


def _misspelt(word: str, chance: random.Random) -> str:
    if len(word) < 4:
        return word
    at = chance.randrange(1, len(word) - 1)
    head, letter, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    return head + chance.choice((following, following + letter, 2 * letter + following, "e" + following)) + tail
