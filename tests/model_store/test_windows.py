import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.windows import window_rows


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 8))), st.integers(1, 6))
def test_a_window_is_its_subjects_latest_writings(subjects, window_size):
    table = [(subject, nth) for subject, (earlier, new) in enumerate(subjects) for nth in range(earlier + new)]
    expected = [
        [(subject, k) for k in range(nth + 1)][-window_size:]
        for subject, (earlier, new) in enumerate(subjects)
        for nth in range(earlier, earlier + new)
    ]
    earlier, sizes = np.array(subjects, np.int64).reshape(-1, 2).T
    assert [table[a : b + 1] for a, b in zip(*window_rows(sizes, window_size, earlier), strict=True)] == expected
