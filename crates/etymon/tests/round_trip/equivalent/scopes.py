def f():
    T = 1
    def g():
        x: T = 2
        y: T
        return x


def f():
    x: int
    print(x)
def g():
    x: int
    def h():
        nonlocal x
        x = 1
def k():
    x: int
    return 1


def f():
    global g, C
    def g(): pass
    class C: pass
    import os as g
    for g in x: pass


class A:

    def f(self):
        return super

    def g(self):
        return __class__

    def h(self):
        return lambda: super().x

    def i(self):
        super(A, self).x()
        super().__init__(*a)
        super().x = 1
        super(*a).b

    def j(self):
        nonlocal __class__
        __class__ = 1

def f(self):
    return super().x


def f(a):
    [x for x in a]
    return x
def g(a):
    x = 1
    return [x for x in a], x, [lambda: x for x in a]
def h(a):
    return any(x for x in a), all(x for x in a if x), tuple(x for x in a), list(x for x in a), set(x for x in a)
