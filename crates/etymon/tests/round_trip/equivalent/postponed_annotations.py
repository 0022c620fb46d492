from __future__ import annotations
def f(a: "X", b: Annotated[int, "é☃\u200b", {1: 2}, x == 1, f(a=1)] = 1): pass
class A:
    __p: __q
    def __m(self, __a: int, *, __b: int = 1): pass
