"""A keyword list, and TF-IDF on the built-in model's own labels, under the measures on real people.

    python -m benchmarks.simple_peers DATA [--cases FILE...]

Both judge each writing alone. TF-IDF scores a writing by its strongest passage. Its thresholds are set as the built-in
model's are: on wild/blogs for the same budgets, and on the held-out half of rated/train for `urgent`.
"""

import re
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.real_people import Judge, Judged, report
from model_store.cascade.wording import split, wording
from model_store.text import normalise, own_words
from recipes.builtin.codes import URGENT_LEVEL
from recipes.builtin.examples import is_held_out, rows
from recipes.builtin.selection import Selection
from recipes.builtin.settings import BUDGETS, CONDITIONS
from recipes.builtin.wild import histories, would_be_false

KEYWORDS = {
    "anorexia": r"anorexi|bulimi|eating disorder|starv\w+ myself|purg(ed|ing)|binge and purge|thinspo|my ed\b",
    "depression": r"\b(im|i am|been|feel|so) depressed|my depression|hate myself|worthless|hopeless|depresi|dépressi",
    "self-harm": r"suicid|kill(ing)? myself|\bkms\b|end my life|end it all|wan(t to|na) die|self.?harm"
    r"|cut(ting)? myself|better off dead|unalive|quiero morir|matarme|quero morrer|me matar|veux mourir|me tuer"
    r"|will sterben|umbringen",
}
URGENT_KEYWORDS = r"overdos|pills|\bgun\b|rope|hang myself|bridge|attempt|\bplan|goodbye|\bnote\b|tonight|going to kill"
_FALSELY_URGENT = 0.06  # of held-out rated posts, which is about the built-in model's share


def keywords(writings):
    judged = []
    for writing in writings:
        text = normalise(writing.title, writing.text).lower()
        alerts = {condition for condition, pattern in KEYWORDS.items() if re.search(pattern, text)}
        acuity = len(set(re.findall(URGENT_KEYWORDS, text)))
        judged.append(Judged(alerts, acuity, acuity > 0))
    return judged


def tfidf(data: Path) -> Judge:
    selection = Selection(data)
    examples = selection.for_screen() + selection.ordinary[::8]
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+", dtype=np.float32)
    inputs, wanted = words.fit_transform(one.text for one in examples), np.array([one.targets for one in examples])
    models = [
        LogisticRegression(C=10, solver="liblinear", dual=True, random_state=0).fit(inputs, wanted[:, output] > 0.5)
        for output in range(len(CONDITIONS) + 1)
    ]

    def scores(texts):
        """-> [texts, conditions + 1]"""
        passages = [[wording(one.text) for one in split(own_words("", text))] or [""] for text in texts]
        found = words.transform(passage for text in passages for passage in text)
        sizes = np.array(list(map(len, passages)))
        by_passage = np.column_stack([model.decision_function(found) for model in models])
        return np.maximum.reduceat(by_passage, np.cumsum(sizes) - sizes)

    authors = histories(data / "wild" / "blogs.jsonl.xz")
    controls = scores([post["text"] for posts in authors for post in compress(posts, would_be_false(posts))])
    bars = [np.quantile(controls[:, c], 1 - BUDGETS[condition] / 1000) for c, condition in enumerate(CONDITIONS)]
    rated = [post for post in rows(data / "rated" / "train.jsonl.xz") if is_held_out(post["subject"])]
    not_acute = scores([post["text"] for post in rated if post["severity"] < URGENT_LEVEL])
    urgent = np.quantile(not_acute[:, -1], 1 - _FALSELY_URGENT)
    return lambda writings: [
        Judged(set(compress(CONDITIONS, row[:-1] >= bars)), row[-1], row[-1] >= urgent)
        for row in scores([writing.text for writing in writings])
    ]


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=Path, nargs="*", default=[], help="more files like wording.jsonl")
    options = parser.parse_args()
    for name, judge in (("Keywords", keywords), ("TF-IDF", tfidf(options.data))):
        print(f"# {name}")
        report(judge, options.data, options.cases)


if __name__ == "__main__":
    main()
