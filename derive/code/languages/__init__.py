"""The target languages, one a file."""

from derive.code.languages.base import Language
from derive.code.languages.c import C
from derive.code.languages.glsl import Glsl
from derive.code.languages.javascript import JavaScript
from derive.code.languages.jax import Jax
from derive.code.languages.numpy import NumPy
from derive.code.languages.r import R
from derive.code.languages.rust import Rust

LANGUAGES: dict[str, type[Language]] = {
    "numpy": NumPy,
    "jax": Jax,
    "c": C,
    "glsl": Glsl,
    "javascript": JavaScript,
    "rust": Rust,
    "r": R,
}
