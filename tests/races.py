import threading
from concurrent.futures import ThreadPoolExecutor

from django.db import connections


def at_once(*calls):
    """Each call's result or exception. Each has its own thread and database connection."""
    start = threading.Barrier(len(calls))

    def run(call):
        connections["default"].ensure_connection()
        start.wait()
        try:
            return call()
        except Exception as error:
            return error
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))
