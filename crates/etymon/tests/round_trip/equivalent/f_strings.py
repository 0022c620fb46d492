f = lambda v: f"color: {'red' if v < 0 else 'black'}"
def g(v): return f"a {v or 'x'}"
def h(v): return f"a {1 if v else 2!r:>3}"
def i(v): return f"{1 if v else 2}"


x = f"""{d["a"]} {d['b']} ' " """
y = f'''{"it's"} {"""a"b"""}'''
z = f"{chr(10).join(a)}\n{b}\\"
w = f'{f"{x!r}" if x else ""}'
v = f"""{f'''{f"{a['b']}"}'''}"""
u = f"{(lambda: 1)()} {(a:=1)} { {1:2}[1] } {a!=b} {a,b} {*a,}"


x = '%s' % (a,)
y = '%s %s' % (a, b)
z = '%%%s' % (a,)
w = '%.3s %-5r' % (a, b)
v = '' % ()
u = 'a' % ()
k = '%s' % ('x',)
