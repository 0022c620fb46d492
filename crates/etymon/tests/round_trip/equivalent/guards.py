# python >= 3.10
def f(x):
    match x:
        case _ if x > 1: return 1
        case _ if x < 0 and y: return 2
        case 5: return 3
        case _ if z or y: g()
        case _: return 4


def f(x):
    match x:
        case 1: a()
        case _ if y: b()
        case _: c()
    d()


def f(x):
    match x:
        case [y as v, 1]: a()
        case (1 | 2) as n if n: b()
        case {"a": 1, **r}: c()
        case str() | bytes(): d()
        case [*_]: e()
        case [a, *_, b]: e()
        case {}: e()
        case -1 | 1.5 | -2j | 1-2j | "a" "b": g()
        case None: h()
        case other: i()


def f(x):
    match x:
        case n: a()
    match x:
        case _: b()
    match x:
        case n if n: c()
    match x, y:
        case (a, b) if a: d()
        case _, _: e()
    match x:
        case 1: pass


async def f(x):
    for i in x:
        match i:
            case A(b=[c, *d]) if await e: continue
            case B(): break
            case C(1):
                match i.k:
                    case 1: return 1
                    case _: yield_
            case _: raise E
