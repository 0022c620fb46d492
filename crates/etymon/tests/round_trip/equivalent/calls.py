f(a, *b, c, *e, d=1, **g, h=2)
f(**a)
f(*a)
f(**a, **b)
f(*a, *b)
f(*(), **{})
f(*[1, 2])
f(**{'a': 1})
f(a, **{'a': 1}, b=2)
f(*(a, b))
f((x for x in y))
f((x for x in y), 1)
f(**{**a})
f(a=1, **{'b': 1})
f(**{'a-b': 1})
f(**{'a': 1, **b})
f(*(a,), k=1)
f(*'ab')
f(**dict(a=1))


f(1, **{'a': 1})
f(1, 2, **k)
f(1, 2, 3, *a)
f(*a, 1, 2, 3)
a.b(**{'class': 1, 'x': 2})
f(**{'a': 1, 'a': 2})


@a.b(c)
@d
class A(B, *c, m=1, **k): pass
class C(**k): pass
class D(metaclass=M): pass


x = f(lambda: 1)
y = (lambda: 1)()
z = lambda: (yield)
w = lambda *a, b=1, **k: (yield from a)
v = lambda: (x := 1)
u = lambda: None
