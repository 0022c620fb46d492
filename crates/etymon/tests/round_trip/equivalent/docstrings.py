def f():
    """\
    a
      b
	c
   """
def g():
    '''ends with "'''
def h():
    "\\"
def i():
    " a\n\n \n  b\n "
def j():
    "a\r\n  b\x0c\n"
def k():
    ""
def l():
    "a\n  \n "


def f():
    f"not doc"
    return 1
def g():
    "a" + "b"
    return "ab"
def h():
    pass
    "x"
    return "x"
def i(): return "s"
async def j(): "doc"
k = lambda: "s"


class A:
    __slots__ = ()
    "not doc"
class B:
    __doc__ = "x"
class C:
    __doc__ = None
    __module__ = "m"
    __qualname__ = "q"
class D:
    __module__ = "m"
class E:
    """doc"""
    __doc__ = "other"
class F:
    __doc__ = """  a
    b	c"""
__doc__ = "x"
