from celery import shared_task
from django.db import connection


@shared_task(name="benchmark.empty")
def commit_one_row() -> None:
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO benchmark_rows VALUES (statement_timestamp())")
