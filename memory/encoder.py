"""Turns text into a vector, with a local model that is loaded when it is first needed."""

import logging
import math
import os
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.cache import cache as shared
from redis import RedisError

from memory.models import DIMENSIONS

if TYPE_CHECKING:
    from fastembed import TextEmbedding

logger = logging.getLogger(__name__)

MODEL = "Xenova/all-MiniLM-L6-v2"
RETRY_SECONDS = 120
_REPORT_SECONDS = 600
_FAILED = "embedding-model-failed"

_loading = threading.Lock()
_model: "TextEmbedding | None" = None
_failed_at = -math.inf


class ModelUnavailable(Exception):
    """The log has the cause, which may name the operator's folders."""


def embed(text: str) -> list[float]:
    """Of length 1. One text at a time, since a batch's padding could change the last digits."""
    (vector,) = loaded_model().embed([text])
    return [float(each) for each in vector]


def loaded_model() -> "TextEmbedding":
    global _model, _failed_at
    with _loading:
        if _model is None and time.monotonic() - _failed_at >= RETRY_SECONDS:
            try:
                _model = _load()
            # The hub's client, the tokenizer and the ONNX runtime share no narrower class.
            except Exception as error:
                _failed_at = time.monotonic()
                logger.warning("Cannot load the embedding model %s: %s", MODEL, error)
            with suppress(RedisError):
                shared.set(_FAILED, _model is None, _REPORT_SECONDS)
        if _model is None:
            raise ModelUnavailable
        return _model


def failed_lately() -> bool:
    """In any process. A page can so report it without loading the model."""
    with suppress(RedisError):
        return bool(shared.get(_FAILED))
    return False


def _load() -> "TextEmbedding":
    folder = settings.EMBEDDING_FOLDER
    model = _registered()(
        MODEL,
        cache_dir=str(settings.MODEL_CACHE),
        specific_model_path=str(Path(folder).expanduser()) if folder else None,
        # The other cores are for trading.
        threads=1,
    )
    (vector,) = model.embed(["size"])
    if len(vector) != DIMENSIONS:
        raise ValueError(f"its vectors have {len(vector)} dimensions, not {DIMENSIONS}")
    return model


@cache
def _registered() -> "type[TextEmbedding]":
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=MODEL),
        dim=DIMENSIONS,
        model_file="onnx/model.onnx",
    )
    return TextEmbedding
