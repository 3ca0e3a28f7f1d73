"""How the screen's, the skimmer's and the readers' log-odds become one, with readers that answer from a table."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.cascade.judging import RAMP, judge
from model_store.cascade.screening import Screened
from model_store.cascade.wording import ENGLISH, MULTILINGUAL, SKIMMER
from recipes.builtin.settings import CASCADE


class Tables:
    """A passage's text is its row."""

    def __init__(self, tables):
        self.tables, self.asked = tables, {}

    def log_odds(self, name, passages):
        self.asked[name] = rows = list(map(int, passages))
        return self.tables[name][rows] if rows else np.zeros((0, 4))


def judged(screen, tables, sizes, passed):
    texts, none = list(map(str, range(len(screen)))), np.zeros(len(sizes), bool)
    screened = Screened(texts, [], [], screen, np.zeros(len(screen)), np.array(sizes), none, none)
    readers, nothing = Tables(tables), np.zeros(len(screen), bool)
    return judge(screened, {ENGLISH: nothing, MULTILINGUAL: nothing} | passed, readers, CASCADE).log_odds, readers.asked


def alike(*values, outputs=4):
    return np.repeat(np.array(values, float)[:, None], outputs, 1)


def test_a_reader_is_called_only_for_what_neither_the_screen_nor_the_skimmer_clears():
    tables = {SKIMMER: alike(3, -9, 3), ENGLISH: alike(5, 5, 5)}
    found, asked = judged(alike(9, 0, 3, outputs=3), tables, [1, 0, 1, 1], {ENGLISH: np.array([False, True, True])})
    assert (asked[SKIMMER], asked[ENGLISH], asked[MULTILINGUAL]) == ([1, 2], [2], [])
    assert (found[:2] < -3).all() and (found[2] > 3).all()


def test_of_two_readers_the_more_alarmed_counts():
    tables = {SKIMMER: alike(2), ENGLISH: alike(-9), MULTILINGUAL: alike(5)}
    both = dict.fromkeys((ENGLISH, MULTILINGUAL), np.array([True]))
    assert (judged(alike(0, outputs=3), tables, [1], both)[0] > 2).all()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=6).filter(any), st.integers(0, 99))
def test_a_skimmers_rounding_error_makes_no_result_jump_and_each_writing_is_judged_alone(sizes, seed):
    random, count, error = np.random.default_rng(seed), sum(sizes), 0.01
    screen, passed = random.uniform(-4, 0, (count, 3)), {ENGLISH: random.random(count) < 0.8}
    tables = {name: random.uniform(-5, 0, (count, 4)) for name in (SKIMMER, ENGLISH)}
    found = judged(screen, tables, sizes, passed)[0]
    nudged = judged(screen, tables | {SKIMMER: tables[SKIMMER] + error}, sizes, passed)[0]
    assert np.abs(nudged - found).max() <= error * (1 + 5 / RAMP)
    first = next(filter(None, sizes))
    alone = judged(screen[:first], tables, [first], {ENGLISH: passed[ENGLISH][:first]})[0]
    np.testing.assert_allclose(alone, found[:first])


def test_the_reader_counts_only_for_the_conditions_that_called_it_and_for_acuity():
    screen, passed = np.array([[-6.0, -6, 2]]), {ENGLISH: np.array([True])}
    tables = {SKIMMER: np.array([[-6.0, -6, 2, -6]]), ENGLISH: alike(5)}
    assert (judged(screen, tables, [1], passed)[0][0] > 0).tolist() == [False, False, True, True]
