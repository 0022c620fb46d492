if a:
    x: int = 1
else:
    y: str
for i in z:
    w: int = i
class A:
    a: int
    if b:
        c: int = 1
    d: int = 2
    try:
        e: int
    except E:
        f: int = 3
    a = 5
    g = h = 1
    g: int


class A:
    x = 1
    y: int
    x: int
    z: int = 1
    z: str = 2
    def f(self): pass
    w: "A" = (yield_)


def f():
    class A:
        x: T = 1
        y: [i for i in T]
        z: lambda: T
    T = 1
    def g(a: T, b: (lambda: T) = 1) -> (T if a else b): pass
