"""Correct a student on its own false alarms. It reads all of the training posts, where its teacher saw a sample."""

from collections.abc import Iterable
from copy import deepcopy

import torch

from model_store.dmem import Dmem
from model_store.tokens import TOKEN, Vocabulary
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import REFINE_SHARES, Settings
from recipes.builtin.student import agreement
from recipes.builtin.teacher import schedule, view_loss
from recipes.builtin.texts import CONDITIONS, CONTROL, TARGETS, VIEWS, Targets

Example = tuple[str, Targets]
_TOKENS, _SCANNED = 1024, 8192  # encoded at once; excerpts scored at once
_CONTROLS = ("hardship", "dieting", "same-source", "ordinary")
# Where each condition's false alarms are looked for. Some loose comments truly disclose depression or suicidality.
_SEARCHED = {
    "anorexia": (*_CONTROLS, "comments", "suicidewatch", "depression"),
    "depression": _CONTROLS,
    "self-harm": _CONTROLS,
}


def refine(student: Dmem, vocabulary: Vocabulary, sampler: Sampler, settings: Settings) -> Dmem:
    torch.manual_seed(settings.seed)
    pools, model = _false_alarms(student.eval(), vocabulary, sampler, settings.alarms), deepcopy(student)
    model.encoder.words.requires_grad_(False)
    optimiser = torch.optim.AdamW(model.parameters(), settings.refine_rate, (0.9, 0.98), weight_decay=0.01)
    rates, drawn = schedule(optimiser, settings.refine_steps), settings.refine_batch
    for _ in range(settings.refine_steps):
        texts, targets = sampler.draw(drawn, REFINE_SHARES)
        for text, target in (one for pool in pools for one in sampler.random.choices(pool, k=settings.alarm_batch)):
            texts.append(sampler.vary(text))
            targets.append(tuple(settings.alarm_weight * weight for weight in target))
        senses, against = sampler.draw(settings.sense_batch, {"written/senses": 1})
        tokens = _tokens(model, vocabulary, texts + senses)
        logits = model.head(model.summarise(tokens, _TOKENS))
        with torch.no_grad():
            before = student.head(student.summarise(tokens[:drawn], _TOKENS))
        wanted = torch.tensor(targets + against, dtype=torch.float, device=model.device)
        # What the teacher taught is held in place, since so few at-risk posts would soon be learnt by heart.
        (view_loss(logits, wanted, settings.blank) + settings.anchor * agreement(logits[:drawn], before)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
    return model


@torch.no_grad()
def _false_alarms(student: Dmem, vocabulary: Vocabulary, sampler: Sampler, count: int) -> list[list[Example]]:
    """For each condition, the excerpts from other communities that its views score highest."""
    strata = dict.fromkeys(stratum for searched in _SEARCHED.values() for stratum in searched)
    excerpts = [(text, name) for name in strata for post in sampler.strata[name] for text in sampler.split(post)]
    tokens = _tokens(student, vocabulary, (text for text, _ in excerpts))
    parts = (tokens[start : start + _SCANNED] for start in range(0, len(tokens), _SCANNED))
    views = torch.cat([student.head(student.summarise(part, 2 * _TOKENS)) for part in parts])
    pools = []
    for condition in CONDITIONS:
        names = [f"{condition}/community", f"{condition}/plain", *["rated/shown"] * (condition == "self-harm")]
        highest = views[:, [VIEWS.index(name) for name in names]].amax(1)
        ranked = (excerpts[row] for row in highest.argsort(descending=True).tolist())
        pools.append([(text, TARGETS.get(name, CONTROL)) for text, name in ranked if name in _SEARCHED[condition]])
    return [pool[:count] for pool in pools]


def _tokens(model: Dmem, vocabulary: Vocabulary, texts: Iterable[str]) -> list[bytes]:
    """One piece of each text. The full stop stands for a text with no tokens."""
    (stop,) = vocabulary.encode(["."])
    return [tokens[: model.encoder.longest * TOKEN.itemsize] or stop for tokens in vocabulary.encode(list(texts))]
