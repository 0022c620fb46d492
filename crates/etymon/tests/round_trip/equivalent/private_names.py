class A:
    def f(self):
        import __a
        from __a import __b
        g(__k=1)
        global __g
        __g = 1
        return self._A__x, self.__y__, _A__z
    class __B:
        __c = 1
    class _:
        __d = 1
