def unconverted(a, b):
    return f"%s.%s" % (a, b), f"{a:{a!s}{b!s}}", f"{a!s:<5}{b!s}"
