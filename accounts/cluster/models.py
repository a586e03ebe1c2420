from django.db import models


class Worker(models.Model):
    """A Celery worker's process, as of its last heartbeat."""

    name = models.TextField(primary_key=True)
    queue = models.TextField()
    # Messages and ticks that it has taken from Redis and not begun.
    backlog = models.PositiveIntegerField()
    alive_until = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class Duty(models.Model):
    """What only one process may do at a time."""

    name = models.TextField(primary_key=True)
    holder = models.TextField()
    until = models.DateTimeField()

    class Meta:
        verbose_name_plural = "duties"

    def __str__(self) -> str:
        return self.name
