def from_finally(items):
    for item in items:
        try:
            if item.skip:
                continue
            if item.stop:
                break
            if item.done:
                return item.result
        finally:
            if item.is_open:
                item.close()
            for hook in item.hooks:
                hook()
    return None


def inside_finally(items):
    for item in items:
        try:
            item.run()
        finally:
            if item.stop:
                break
            if item.result:
                return item.result


def from_named_handler(items):
    for item in items:
        try:
            item.run()
        except OSError as error:
            if error.is_fatal:
                return error
            continue
        except ValueError as error:
            log(error)
        item.finish()


def from_with(items, lock):
    while items:
        with lock:
            if items.pop():
                continue
            if not items:
                return
            break


def folded_constant(lock):
    with lock:
        return 2 * 60


def finally_that_raises(job):
    try:
        job.run()
    finally:
        raise Finished


def all_clauses_at_the_end(job):
    try:
        job.run()
    except OSError:
        pass
    else:
        job.commit()
    finally:
        job = None
