"""For judging a bundle over the same texts many times."""


def encode_each_text_once(scorer):
    """An encoding depends on its writing alone, so the parts that go over the same texts can share them."""
    encode, known = scorer.encode, {}

    def remembered(writings):
        new = [writing for writing in dict.fromkeys(writings) if writing not in known]
        known.update(zip(new, encode(new), strict=True))
        return [known[writing] for writing in writings]

    scorer.encode = remembered
