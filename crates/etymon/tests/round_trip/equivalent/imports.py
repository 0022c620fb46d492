import a.b as c, a.b.c
import a.b as a
import a as a
from . import a as b
from .... import a
import a.b.c as b
from a import b as b, c as d, c
