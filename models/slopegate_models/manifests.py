"""The published models that this project uses, pinned by revision and checksum."""

from typing import NamedTuple


class Pinned(NamedTuple):
    name: str
    size: int
    sha256: str


class Manifest(NamedTuple):
    repository: str
    revision: str
    licence: str
    files: tuple[Pinned, ...]


MULTILINGUAL = Manifest(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "Apache-2.0",
    (
        Pinned("tokenizer.json", 9081518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
        Pinned(
            "model.safetensors", 470641600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"
        ),
    ),
)

# A model of the same architecture, and someone else's ONNX export of it: the proof of our graph.
ORACLE_WEIGHTS = Manifest(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "Apache-2.0",
    (
        Pinned("tokenizer.json", 466247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
        Pinned(
            "model.safetensors", 90868376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"
        ),
    ),
)
ORACLE_EXPORT = Manifest(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "Apache-2.0",
    (
        Pinned(
            "onnx/model.onnx", 90387606, "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
        ),
    ),
)
