"""Retweets, which have no markup but a habit: `my comment RT @name: their words // my comment`."""

import re

from model_store.text.edits import Markup, Quotation

_NAME = r"@\w[\w.@-]{0,80}+"
# Further into a text it needs its colon: "please RT @name" asks for one.
_RETWEET = re.compile(rf"\A\s*+(?:RT|MT) {_NAME}:?|\b(?:RT|MT|QT) {_NAME} ?:")
_COMMENT = re.compile(r"\s(?://|<++[-=]++|<<++|\|++|←|⬅)|[\r\n]")
_IN_QUOTATION_MARKS = re.compile(rf'“{_NAME}: [^“”]*+”|"{_NAME}: [^"]*+"')
_LONGEST_TWEET = 300  # 280 characters, and a link


def read_retweets(text: str) -> Markup:
    if "@" not in text:
        return Markup()
    quotations = [Quotation(*match.span(), attributed=True) for match in _IN_QUOTATION_MARKS.finditer(text)]
    if retweet := _RETWEET.search(text):
        comment = _COMMENT.search(text, retweet.end())
        end = comment.start() if comment else len(text)
        # What is longer than a tweet goes on in the author's words, and nothing tells where.
        if end - retweet.end() <= _LONGEST_TWEET:
            quotations.append(Quotation(retweet.start(), comment.end() if comment else end, attributed=True))
    return Markup(quotations=quotations)
