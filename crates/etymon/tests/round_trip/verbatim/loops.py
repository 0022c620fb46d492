def search(rows, wanted):
    for row in rows:
        if not row:
            continue
        if wanted in row:
            found(row)
            break
    else:
        missing(wanted)
    close(rows)


def drain(queue):
    while queue and not queue.is_closed:
        item = queue.pop()
        if item is None:
            break
        item.run()
    return queue.count


def poll(source):
    while True:
        line = source.read()
        if not line:
            break
        handle(line)
    source.close()


def squares(numbers):
    return {n: [m * m for m in range(n) if m % 2] for n in numbers if n > 0}


def runs(text):
    while text:
        start_run()
        while text.startswith("-"):
            text = text[1:]
    return text
