"""Ranks passages for a question: by the whole, by the best sentence, by words and by their synonyms."""

import numpy as np

from gateway.memory.embedder import WIDTH, Embedder, Vector
from gateway.memory.glossary import meanings_in
from gateway.memory.index import Keys, Mask
from gateway.memory.items import Hit, Item
from gateway.memory.keywords import Matches, best
from gateway.memory.passages import BETWEEN_HEADINGS
from gateway.memory.store import Store
from gateway.memory.terms import is_chinese, sentences, terms

ENCODING = 3
"""Raise it when `encode` changes, so that the handbook's ready-made vectors are not used."""

_WHOLE, _SENTENCE, _WORDS, _SYNONYMS = 0.5, 0.5, 0.25, 0.4
# A site's own documents override general advice, so the handbook gives way, and more so after its best.
_BEST_OF_HANDBOOK, _REST_OF_HANDBOOK = 0.05, 0.15
_CANDIDATES = 30
_MOST_SENTENCES = 16
# The model's 128 tokens hold about this many Chinese characters.
_READ_AT_ONCE = 170


def encode(embedder: Embedder, item: Item) -> tuple[Vector, bytes]:
    """The detail holds the vectors of the passage's start, of its end, and of each sentence and question."""
    headings = item.data["title"].split(BETWEEN_HEADINGS)
    heading = " ".join(headings[1:][-2:] or headings)
    start = embedder.embed(f"{heading}\n{item.text}")
    overlong = is_chinese(item.text) and len(item.text) > _READ_AT_ONCE
    end = embedder.embed(f"{heading}\n{item.text[-_READ_AT_ONCE:]}") if overlong else start
    said = sentences(item.text)
    step = -(-len(said) // _MOST_SENTENCES)
    parts = [embedder.embed(f"{heading}: {' '.join(said[n : n + step])}") for n in range(0, len(said), step)]
    parts += map(embedder.embed, sentences(item.data["asked"]))
    return start, np.array([start, end, *parts], "<f2").tobytes()


def rank(store: Store, query: str, vector: Vector | None, among: Mask, count: int) -> list[Hit]:
    """The store's lock must be held."""
    words, synonyms = Matches(store, terms(query)), Matches(store, meanings_in(query))

    def by_words(keys: Keys) -> Vector:
        # A query with a single common synonym must not weigh as much as one with several.
        return _WORDS * words.scores(keys) / words.total + _SYNONYMS * synonyms.scores(keys) / (
            synonyms.total + 3
        )

    worded = np.flatnonzero((words.held + synonyms.held > 0) & among)
    keys = best(worded, by_words(worded), max(count, _CANDIDATES))
    if vector is not None and store.index:
        nearest, _ = store.index.nearest(vector, max(count, _CANDIDATES), among & store.traits["embedded"])
        keys = np.concatenate([keys, nearest])
    keys = np.unique(keys)
    cosines = np.array([_cosines(store, key, vector) for key in keys.tolist()], np.float32).reshape(-1, 2)
    scores = by_words(keys) + cosines @ np.array([_WHOLE, _SENTENCE], np.float32)
    built_in = store.traits["owner"][keys] != 0
    if built_in.any() and not built_in.all():
        leading = scores == scores[built_in].max()
        scores -= built_in * np.where(leading, _BEST_OF_HANDBOOK, _REST_OF_HANDBOOK)
    chosen = best(keys, scores, count)
    return [
        Hit(
            item,
            round(float(scores[place]), 4),
            float(cosines[place].max()),
            _share(keys[place], words, synonyms),
        )
        for item, place in zip(store.at(chosen), keys.searchsorted(chosen), strict=True)
    ]


def _share(key: int, *sides: Matches) -> float:
    return float(sum(side.held[key] for side in sides) / sum(side.total for side in sides))


def _cosines(store: Store, key: int, vector: Vector | None) -> tuple[float, float]:
    """With the passage as a whole, and with its closest sentence."""
    if vector is None or not store.traits["embedded"][key]:
        return 0.0, 0.0
    (detail,) = store.db.execute("SELECT detail FROM vectors WHERE key = ?", (key,)).fetchone()
    cosines = np.frombuffer(detail, "<f2").reshape(-1, WIDTH).astype(np.float32) @ vector
    return float(cosines[:2].max()), float(cosines[2:].max())
