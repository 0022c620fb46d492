def f(x): return x[:1024*1024], x[1<<4:], x[-1:], x[::-1], x[1:2, 2*3:], x[None:None:None]


def f(a):
    a[2 * 3:] = 1
    del a[1 + 1:]
    a[4 * 4:] += 2
