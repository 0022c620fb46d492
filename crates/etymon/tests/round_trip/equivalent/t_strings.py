# python >= 3.14
x = t"{a}{b!r:>{c}} {d=} {e  } { f}" t"x"; y = t""; z = t"{a:}"; w = t"{'a' "b"} {(x := 1)} {lambda_} {a,b} {(yield_)}"


x = t"""{a +
  b} {[
 1, # c
]}"""


x = t"{d["k"]} {d['k']}" + t'{"\n"}'
