"""Scores a clause for each intent, with weights that `training` fitted to the examples."""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.assistant.understanding.features import POINT, features, hashed, tokens
from gateway.assistant.understanding.script import has_han
from gateway.assistant.understanding.slots import stand_in

INTENTS = (
    "reading", "reading_at", "trend", "forecast", "risk", "position", "health", "alerts", "similar_cases",
    "weather", "remember", "recall", "forget", "knowledge", "control", "other",
)  # fmt: skip
ASIDE = "aside"
"""A clause that only gives background, such as "the boss is asking"."""
FOLLOW_UP = "follow_up"
"""A clause that repeats the last question for another point or day, such as "ok, now do east"."""
LABELS = (*INTENTS, ASIDE, FOLLOW_UP)

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
PROBE = "北坡现在的距离是多少"
_SAME_MODEL = 0.9
_LONG_WORD = re.compile(r"\b[a-z]{5,20}\b")

Vector = NDArray[np.float32]
Embed = Callable[[str], Vector]


def spoken(text: str) -> str:
    """A clause as the embedder should see it."""
    return text.replace(POINT, stand_in(text))


def softmax(scores: Vector) -> Vector:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Vector = raised / raised.sum(axis=-1, keepdims=True)
    return shares


class Classifier:
    """Two linear models: one of character features alone, and one that also has the embedding."""

    def __init__(self, embed: Embed | None, weights: Mapping[str, Any] | None = None) -> None:
        if weights is None:
            with np.load(WEIGHTS_FILE) as stored:
                weights = dict(stored)
        self._weights = weights
        self._hashes = weights["hashes"]
        # The weights mean nothing in another model's vector space.
        probe = embed(PROBE) if embed else None
        fits = probe is not None and probe.shape == weights["probe"].shape
        self._embed = embed if fits and probe @ weights["probe"] > _SAME_MODEL else None

    def quick(self, text: str) -> dict[str, float]:
        """From characters alone, which costs far less than an embedding."""
        return _shares(self._sparse("quick", text))

    def score(self, text: str) -> dict[str, float]:
        if self._embed is None:
            return self.quick(text)
        return _shares(self._sparse("full", text) + self._embed(spoken(text)) @ self._weights["dense"])

    def respelled(self, text: str) -> str:
        """With two swapped letters put back, where that makes an unknown word a known one."""

        def mended(match: re.Match[str]) -> str:
            word = match[0]
            swaps = (word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(1, len(word) - 1))
            spellings = [word, *swaps]
            return spellings[int(self._known(spellings).argmax())]

        return _LONG_WORD.sub(mended, text)

    def has_strange_name(self, text: str) -> bool:
        """Whether it holds a word that no example does, or opens with a run of characters that none does."""
        words = tokens(text)
        if not self._known([word for word in words if len(word) > 3]).all():
            return True
        pairs = [f"{a} {b}" for a, b in pairwise(words[:3]) if has_han(a) and has_han(b)]
        return len(pairs) == 2 and not self._known(pairs).any()

    def _known(self, found: list[str]) -> NDArray[np.bool_]:
        return self._rows(np.array([hashed(each) for each in found], np.uint32))[1]

    def _rows(self, hashes: NDArray[np.uint32]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        rows = np.searchsorted(self._hashes, hashes) % len(self._hashes)
        return rows, self._hashes[rows] == hashes

    def _sparse(self, model: str, text: str) -> Vector:
        found = features(text)
        rows, known = self._rows(np.fromiter(found, np.uint32))
        values = np.fromiter(found.values(), np.float32) * known
        scores: Vector = values @ self._weights[model][rows] * self._weights[f"{model}_scale"]
        return scores


def _shares(scores: Vector) -> dict[str, float]:
    return dict(zip(LABELS, softmax(scores).tolist(), strict=True))
