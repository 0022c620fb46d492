# python >= 3.13
def f[T](a):
    x: list[T] = []
    return x


class A[T]:
    def f(self):
        self.x: T = 1
        y: T = 2


type A = int
type B[T: int = str, *Ts = *tuple[int], **P = [int]] = lambda: T
class C:
    type D[T] = list[T] | E
    def m[U: D](self, a: U = 1, *, b: D = 2) -> U: pass
    class N[V](Base[V], k=V): x: V
def f():
    type L = lambda: L
    @dec
    async def g[T: (int, str)](*a: *Ts): yield


class C[T, __U](*a, **k):
    def m[__V](self, __a: __V): return T, __U
