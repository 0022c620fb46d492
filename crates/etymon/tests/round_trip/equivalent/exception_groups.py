# python >= 3.11
def supervise(tasks):
    for task in tasks:
        try:
            task.run()
        except* OSError as group:
            if group.exceptions:
                log(group)
        except* ValueError:
            raise
        else:
            task.commit()
        finally:
            task.close()


def empty_clause_before_else(task):
    try:
        task.run()
    except* OSError:
        pass
    else:
        task.commit()
