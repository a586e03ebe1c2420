import os
import pkgutil
import signal
from unittest import mock

from django.db import connections

from agents.runtime import warm


def killed_after(step, work):
    """Does the work in a process of its own, which gets SIGKILL as the named function returns."""
    for run_id in list(warm._idle):
        warm.discard(run_id)
    connections.close_all()
    original = pkgutil.resolve_name(step)

    def then_die(*arguments, **options):
        original(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    if (pid := os.fork()) == 0:
        try:
            with mock.patch(step, then_die):
                work()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
