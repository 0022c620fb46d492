def generator():
    return
    yield


def unbound():
    log(name)
    return
    name = 1


def uncaptured(value):
    if False:
        return lambda: value
    return value
