a, b = b, a
def f(a,b,c):
    a, b = b, a
    a, b, c = c, a, b
    a.x, b[0] = 1, 2
    a, b = c = 1, 2
    [a, b] = c
    a, = b,
    _, _ = a, b
    _, _, c = f()
    a = a = 1
    () = a
    a, b = [b, a]
    for _, _ in a: pass
    a, (b, c) = 1, (a, b)
    del a, (b, c)
