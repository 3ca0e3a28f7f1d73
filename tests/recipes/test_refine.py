import torch

from model_store.dmem import Dmem
from model_store.encoders.compact import Compact
from recipes.builtin.refine import refine
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import REFINE_SHARES, Settings
from recipes.builtin.texts import VIEWS, Post
from tests.bundles import WORDS, word_vocabulary


def test_splitting_a_post_keeps_every_sentence_once_and_in_order():
    sentences = [f"sentence number {n}." for n in range(200)]
    excerpts = list(Sampler([], 0).split(Post(sentences, "ordinary", 0)))
    assert len(excerpts) > 5
    assert " ".join(excerpts) == " ".join(sentences)


def test_refining_lowers_a_rare_false_alarm_and_leaves_the_student_as_it_was():
    torch.manual_seed(0)
    student = Dmem(Compact(len(WORDS), width=8, layers=1, heads=1, inner=8, longest=16), len(VIEWS), 8).eval()
    vocabulary = word_vocabulary()

    def highest(model):
        with torch.no_grad():
            return model.head(model.summarise(vocabulary.encode(WORDS[1:]), 64))[:, [0, 3]].amax(1)

    before = highest(student)
    alarm, calm = (WORDS[1 + int(index)] for index in (before.argmax(), before.argmin()))
    posts = [Post([calm], stratum, 0) for stratum in (*REFINE_SHARES, "written/senses") for _ in range(500)] + [
        Post([alarm], "comments", 0)
    ]
    settings = Settings(refine_steps=40, refine_batch=8, refine_rate=0.02, alarms=1, alarm_weight=1)
    after = highest(refine(student, vocabulary, Sampler(posts, 0), settings))
    assert after[before.argmax()] < before.max() - 1
    assert torch.equal(highest(student), before)
