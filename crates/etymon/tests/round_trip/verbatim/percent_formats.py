def report(name, lines, width):
    log("%s is 100%% done: %r" % (name, "\n".join(lines)))
    log("%5s|%-7r|%.3s|%6.2a" % (name, lines, width, name))
    log("%d of %s" % (width, name), f"{name!r} is done")
