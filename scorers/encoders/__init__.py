"""The sentence encoders behind the scorers. This file and `heads` are free of torch."""

from witbench.harness.hub import folder_hash, model_folder

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

REVISIONS = {
    DEFAULT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""The built-in scorers' encoders are pinned, so a change on the hub changes no score."""


def encoder_identity(name: str) -> str:
    """For a signature. A pinned encoder is known without a download."""
    return (REVISIONS.get(name) or folder_hash(model_folder(name)))[:12]
