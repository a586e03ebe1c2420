"""A file's way from its upload, through corrections, to a dataset."""

import io
from datetime import timedelta

from django.utils import timezone

from market.uploads import actions
from market.uploads.models import PriceUpload, PriceUploadChunk
from tests.cast import RISING

DOUBTFUL = "Date;Open;High;Low;Close\n01/02/2024;105.070;106.000;104.000;105.500\n"
DOUBTFUL += "02/02/2024;105.500;107.000;105.000;106.000\n"
PAIR = "Symbol,Date,Open,High,Low,Close,Volume\n" + "".join(
    f"{symbol},2024-01-{day:02},{price},{price},{price},{price},1\n"
    for symbol, prices in {"A": (10, 10, 10), "B": (40, 40, 20)}.items()
    for day, price in zip((2, 3, 4), prices, strict=True)
)


def post(client, path, text, **options):
    file = io.BytesIO(text.encode())
    file.name = "ACME.csv"
    return client.post(path, {"file": file}, **options)


def test_a_file_is_corrected_and_imported_without_a_second_upload(owner, monkeypatch):
    monkeypatch.setattr(actions, "_CHUNK_BYTES", 16)
    upload = post(owner.api, "/api/uploads", DOUBTFUL).json()
    path = f"/api/uploads/{upload['id']}"

    def correct(**body):
        return owner.api.patch(path, body, content_type="application/json")

    def confirm():
        return owner.api.post(f"{path}/import", {}, content_type="application/json")

    assert upload["preview"]["refusal"]["correction"] == "decimal"
    assert confirm().status_code == 409
    assert "timezone" in correct(timezone="Mars").json()
    assert correct(decimal="comma").json()["preview"]["refusal"]["correction"] == "date_order"
    preview = correct(date_order="dmy", timezone="Europe/Berlin").json()["preview"]
    assert preview["candles"][0] == [1706742000, 105_070, 106_000, 104_000, 105_500]

    [dataset] = confirm().json()["results"]
    assert (dataset["symbol"], dataset["last_time"]) == ("ACME", "2024-02-01T23:00:00+00:00")
    assert owner.get(f"/api/datasets/{dataset['id']}/report")["corrections"]["decimal"] == "comma"
    assert owner.api.get(path).status_code == 404

    assert "The field is decimal" in owner.upload(DOUBTFUL).json()["file"][0]
    at_once = owner.upload(DOUBTFUL, decimal="comma", date_order="dmy", timezone="Europe/Berlin")
    assert at_once.json()["sha256"] == dataset["sha256"]


def test_the_page_shows_a_changed_reading_before_it_imports(owner):
    assert "Line 1 is" in post(owner.web, "/datasets/upload", "Dear client").text
    assert (
        "twelve"
        in post(owner.web, "/datasets/upload", RISING.replace("120", "twelve"), follow=True).text
    )
    page = post(owner.web, "/datasets/upload", PAIR)["Location"]
    assert "data-candles" in owner.web.get(page).text

    changed = owner.web.post(page, {"symbol": "B", "import": "one"}, follow=True).text
    assert "Check it first" in changed
    assert "Jumps like a split: 1" in changed
    done = owner.web.post(page, {"symbol": "B", "import": "all"}, follow=True).text
    assert "Read 6 bars of 2 symbols" in done

    first, second = owner.get("/api/datasets")["results"][-2:]
    assert (first["name"], first["warnings"]) == ("ACME A", [])
    assert (
        "from a close of 40 to an open of 20"
        in owner.web.get(f"/datasets/{second['id']}/report").text
    )


def test_waiting_files_are_limited_and_expire(owner, monkeypatch):
    monkeypatch.setattr(actions, "MAX_WAITING", 1)
    old = post(owner.api, "/api/uploads", RISING).json()
    assert post(owner.api, "/api/uploads", RISING).status_code == 409
    with owner.scope():
        PriceUpload.objects.update(created_at=timezone.now() - timedelta(hours=25))
    assert owner.api.get(f"/api/uploads/{old['id']}").status_code == 404
    fresh = post(owner.api, "/api/uploads", RISING).json()

    actions.forget_expired()
    with owner.scope():
        assert [str(chunk.upload_id) for chunk in PriceUploadChunk.objects.all()] == [fresh["id"]]
    assert owner.api.delete(f"/api/uploads/{fresh['id']}").status_code == 204
    assert owner.get("/api/uploads")["results"] == []
