"""Tells what a piece of code is. Each function gives what the command of its name prints as JSON."""

from etymon._embedding import Embedder, Embeddings, embed
from etymon._index import Index
from etymon._jobs import Identifier, decompile, diff, fill, identify, scan, suspicious
from etymon._native import VERSION
from etymon.errors import Error, InputWarning, InternalError

__version__ = VERSION

__all__ = [
    "Embedder",
    "Embeddings",
    "Error",
    "Identifier",
    "Index",
    "InputWarning",
    "InternalError",
    "decompile",
    "diff",
    "embed",
    "fill",
    "identify",
    "scan",
    "suspicious",
]
