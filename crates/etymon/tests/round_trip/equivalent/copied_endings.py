def argument(a, b, c):
    return call(1, a if b else c)


def several_arguments(a, b):
    return first(1, a) if b else second(2, a)


def field(a, b):
    return f"size {a if b else 0}"


def augmented(box, a, b):
    box.size += a or b


def parallel(a, b):
    a, b = b, (a if b else None)


def after_with(lock):
    with lock:
        work()
    return 1


def copied_try(table):
    try:
        prepare()
    except OSError as error:
        log(error)
    try:
        return table
    except KeyError:
        return None


class Ending:
    for item in items:
        if item:
            break
    else:
        item = None
    size = 1


if flag:
    with lock:
        work()
else:
    while busy():
        if done():
            break
finish = True
