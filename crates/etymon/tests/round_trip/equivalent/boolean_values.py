def nested(a, b, c, d):
    first = (a or b) and (c or d)
    second = (a and b if c else d) or first
    return a and b or not c and d, not not second


def as_statements(a, b, c):
    a < b < c and log(a)
    not a or log(b)


def inside_try(a, b, c):
    try:
        return (a or b) and c, a and "yes" or "no"
    except ValueError:
        return a < b is not None


def chain_ending_in_none(a, b):
    if a < b is not None:
        log(a)
    if a < b is None:
        log(b)


def constant_operands(a, items):
    return [item for item in items if item or True], log(a, (a and 0) or items)


def conditional_test(a, b, c):
    while a if b else not c:
        a = step(a)
    log(a)
