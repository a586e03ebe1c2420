from celery import current_app, shared_task

from accounts.cluster import workers


@shared_task(name="accounts.forget_workers")
def forget_workers() -> None:
    """With their queues, whose messages the sweeps have long since sent again."""
    with current_app.connection_for_write() as broker:
        for worker in workers.long_gone():
            queue = current_app.amqp.queues.new_missing(worker.name)(broker.default_channel)
            queue.declare()  # Only then does this connection know what to delete.
            queue.delete()
            worker.delete()
