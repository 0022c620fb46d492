def shared_head(source):
    while True:
        while True:
            value = source.read()
            if value:
                break
        try:
            return parse(value)
        except ValueError:
            continue


def loop_first_in_try(source):
    try:
        while True:
            source.step()
    except StopIteration:
        source.close()


def try_first_in_loop(source):
    while True:
        try:
            source.step()
        except StopIteration:
            break
    source.close()


def never_repeats(job):
    while job.is_ready:
        try:
            job.run()
        except OSError as error:
            log(error)
            break
        break
    job.close()


def two_levels(rows):
    for row in rows:
        while row.pending or row.retry:
            if row.step():
                break
        else:
            continue
        break
    finish()


def spins():
    while True:
        pass


def filtered_in_with(lock, items):
    with lock:
        for item in items:
            if item is not None:
                yield item


def leaves_with_at_once(rows, lock):
    for row in rows:
        while True:
            with lock:
                break
            log(row)
            return 1
        row.close()
        row.forget()
    raise Finished
