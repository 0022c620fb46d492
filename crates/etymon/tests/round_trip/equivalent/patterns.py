# python >= 3.10
def route(event):
    match event:
        case 0 | 1 as bit:
            log(bit)
        case [first, *_, last] if first or last:
            return first
        case {"at": (x, y) | [x, y, _], **rest}:
            log(x, y, rest)
        case Click(0, button=None) | Key():
            pass
        case _:
            raise ValueError(event)
    finish()
