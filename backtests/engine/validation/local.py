"""A whole optimisation in this process. Each thread has a sandbox, which does most of the work."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from backtests.engine.validation.conclusion import conclude
from backtests.engine.validation.study import Piece, Study


class _Abandoned(Exception):
    pass


def optimise(
    study: Study, workers: int, on_piece: Callable[[], None] = lambda: None
) -> tuple[dict[str, Any], list[Piece]]:
    """The report, and the trials. Raises AgentError."""
    done: list[Piece] = []
    stopping = threading.Event()

    def check_in() -> None:
        if stopping.is_set():
            raise _Abandoned

    def work_through(waiting: Any) -> None:
        for _ in study.work(waiting, check_in):
            on_piece()

    with ThreadPoolExecutor(workers) as pool:
        try:
            while pieces := study.next_pieces(done):
                list(pool.map(work_through, [iter(pieces)] * workers))
                done += pieces
        finally:
            stopping.set()
    return conclude(study, done), [each for each in done if each.fold is None]
