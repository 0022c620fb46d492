def load(path, cache):
    try:
        with open(path) as source, cache.lock:
            text = source.read()
    except FileNotFoundError:
        text = ""
    except (OSError, ValueError) as error:
        raise LookupError(path) from error
    else:
        cache.store(path, text)
    finally:
        cache.release()
    return text


async def relay(connect, sink):
    async with connect() as link:
        async for message in link:
            await sink.send(message)
    return sink.total
