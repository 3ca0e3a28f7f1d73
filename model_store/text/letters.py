"""Letters in disguise, read as the letters that a person sees."""

import html
import re
import unicodedata
from functools import cache
from html.entities import html5
from itertools import chain

from model_store.text.edits import Edit, Edited, replacing

# eRisk's entities have a space for their ampersand, and a reader strips that space at the start of a field.
_ENTITY = re.compile(
    r"(?:^|[ &])(?:amp;)?(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|amp|lt|gt|quot|apos|nbsp);|&(?:amp;)?([A-Za-z]\w{1,30});",
    re.MULTILINE,
)
_ENTITY_END = re.compile(";(?:(?<=[lg]t;)|(?<=amp;)|(?<=quot;|apos;|nbsp;))")
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]+"
    "|(?<![^\0-\u024f])[\u200c\u200d]+"  # Joiners have a meaning in emoji and in some scripts, but not in Latin.
    "|[\u0300-\u036f]{3,}|[\u0332-\u0338]"  # Heaps of accents, and lines under or through a letter
)
_LIGATURE = re.compile("[\ufb00-\ufb06]+")
_SURROGATE = re.compile("[\ud800-\udfff]+")  # Half an emoji, left by a cut in UTF-16. No tokenizer accepts one.

_STYLED_BLOCKS = (
    (0x0250, 0x02E4),  # small capitals and raised letters, as are the next two
    (0x1D00, 0x1DBF),
    (0xA730, 0xA7AF),
    (0x2071, 0x2149),  # raised, lowered and script letters
    (0x24B6, 0x24E9),  # circled
    (0x1D400, 0x1D7FF),  # mathematical
    (0x1F130, 0x1F189),  # squared
)
_STYLED_NAME = re.compile(r"(?:LATIN LETTER SMALL CAPITAL|NEGATIVE \w+ LATIN CAPITAL LETTER) ([A-Z])")
_FULL_WIDTH = "０１２３４５６７８９＇＊－．" + "".join(map(chr, chain(range(0xFF21, 0xFF3B), range(0xFF41, 0xFF5B))))

_CYRILLIC, _CYRILLIC_TWINS = "АВЕКМНОРСТУХЅІЈԚԜӀавекмнорстухѕіјԁһӏԛԝ", "ABEKMHOPCTYXSIJQWIabekmhopctyxsijdhlqw"
_GREEK, _GREEK_TWINS = "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧαεικνορτυχϲϳ", "ABEZHIKMNOPTYXaeikvoptuxcj"
_LOOK_ALIKES = _CYRILLIC + _GREEK
_TO_LATIN = str.maketrans(_LOOK_ALIKES, _CYRILLIC_TWINS + _GREEK_TWINS)
_BESIDE_LATIN = re.compile(f"[A-Za-z][{_LOOK_ALIKES}]|[{_LOOK_ALIKES}][A-Za-z]")
_REAL_GREEK_OR_CYRILLIC = re.compile(f"(?![{_LOOK_ALIKES}])[\u0370-\u052f]")
_WORD_OF_LOOK_ALIKES = re.compile(rf"\b(?=[A-Za-z]*+[{_LOOK_ALIKES}])[A-Za-z{_LOOK_ALIKES}]++\b")


def entities(text: str) -> list[Edit]:
    """The edits that turn `&amp;`, `&#8217;` and the like into their characters."""
    if "&" not in text and "#" not in text and not _ENTITY_END.search(text):  # far quicker than `_ENTITY`
        return []
    found = ((match, f"&{match[1] or match[2]};") for match in _ENTITY.finditer(text))
    return [(*match.span(), html.unescape(name)) for match, name in found if match[1] or name[1:] in html5]


def without_invisible(field: Edited) -> Edited:
    """Without the characters that show nothing, and so can split a word or hide a mark."""
    return field.apply(replacing(_INVISIBLE, field.text, "") + replacing(_SURROGATE, field.text, " "))


def fold(field: Edited) -> Edited:
    """With styled and look-alike letters as Latin ones. Accents, emoji and real Greek or Cyrillic words stay."""
    field = field.apply((*match.span(), _compatible(match[0])) for match in _LIGATURE.finditer(field.text))
    text = field.text.translate(_styled_letters())
    if _BESIDE_LATIN.search(text):
        # Where the text has real Greek or Cyrillic too, a word such as "сор" is one of them.
        text = _WORD_OF_LOOK_ALIKES.sub(_if_mostly_latin if _REAL_GREEK_OR_CYRILLIC.search(text) else _as_latin, text)
    return Edited(text, field)  # Letter for letter, so no offset moves.


def _as_latin(word: re.Match[str]) -> str:
    return word[0].translate(_TO_LATIN)


def _if_mostly_latin(word: re.Match[str]) -> str:
    return _as_latin(word) if 2 * len(word[0].encode("ascii", "ignore")) >= len(word[0]) else word[0]


def _compatible(letter: str) -> str:
    return unicodedata.normalize("NFKC", letter)


@cache
def _styled_letters() -> dict[int, str]:
    """Full-width, mathematical, circled, squared, raised and small capital letters, each with its ordinary one."""
    table = {ord(letter): _compatible(letter) for letter in _FULL_WIDTH}
    for first, last in _STYLED_BLOCKS:
        for letter in map(chr, range(first, last + 1)):
            if named := _STYLED_NAME.fullmatch(unicodedata.name(letter, "")):
                table[ord(letter)] = named[1].lower()
            elif len(ordinary := _compatible(letter)) == 1 and (ordinary.isalpha() or letter.isdecimal()):
                table[ord(letter)] = ordinary
    return table
