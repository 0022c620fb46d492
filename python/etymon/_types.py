"""The types of arguments that several functions take."""

import os
from collections.abc import Callable, Iterable
from typing import Literal

from etymon.errors import Error

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Texts = str | Iterable[str]
# A number, or its hexadecimal text.
Address = int | str
Arch = Literal["x86_64", "aarch64", "x86", "arm"]
Engine = Literal["auto", "rules", "neural"]
Language = Literal["c", "cpp", "java", "python"]
Unit = Literal["function", "file"]
# Is told of each input of a batch that failed.
OnError = Callable[[Error], object]
