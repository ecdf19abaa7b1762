"""Ranks passages for a question."""

import numpy as np

from gateway.memory.embedder import WIDTH, Embedder, Vector
from gateway.memory.index import Mask
from gateway.memory.items import Hit, Item
from gateway.memory.keywords import Matches, best
from gateway.memory.rows import searchable_text
from gateway.memory.store import Store
from gateway.memory.terms import sentences

ENCODING = 1


def encode(embedder: Embedder, item: Item) -> tuple[Vector, bytes]:
    lines = np.array([embedder.embed(line) for line in sentences(item.text)])
    return embedder.embed(searchable_text(item)), lines.astype("<f2").tobytes()


def rank(store: Store, query: str, states: Vector | None, among: Mask, count: int) -> list[Hit]:
    matches = Matches(store, query)
    keys = np.flatnonzero(among)
    scores = matches.held[keys] / matches.total
    meaning = np.zeros(len(keys), np.float32)
    if states is not None and store.embedder:
        vector = store.embedder.embed(query)
        for place, key in enumerate(keys.tolist()):
            for (detail,) in store.db.execute("SELECT detail FROM vectors WHERE key = ?", (key,)):
                meaning[place] = (np.frombuffer(detail, "<f2").reshape(-1, WIDTH) @ vector).max()
    scores = scores + meaning
    chosen = best(keys[scores > 0], scores[scores > 0], count)
    return [
        Hit(item, float(scores[p]), float(meaning[p]), float(matches.held[keys[p]] / matches.total))
        for item, p in zip(store.at(chosen), keys.searchsorted(chosen), strict=True)
    ]
