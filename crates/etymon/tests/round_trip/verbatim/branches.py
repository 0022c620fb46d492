def describe(size, limit):
    if size is None:
        kind = "unknown"
    elif 0 < size <= limit:
        kind = "small"
    elif size > limit and not limit:
        kind = "unbounded"
    else:
        kind = "large"
    return kind


def guards(user, path):
    if not user:
        return None
    if path in user.files or user.is_admin:
        return path
    assert user.name, "anonymous"
    raise PermissionError(path)


def checked(state):
    if state.is_idle:
        state.start()
    else:
        raise RuntimeError(state)
    state.run()


def choose(first, second, flag):
    value = first or second
    report(value, first if flag else second, flag and not value)
    return value if flag else None


def save(items, is_binary):
    if not items:
        if is_binary:
            write(EMPTY)
        else:
            write(MARK)
        return
    write(items)
