"""Checks our schema and our stand-in against Spotware's own package."""

import fcntl
import hashlib
import json
import subprocess
import sys
import venv
from decimal import Decimal
from enum import IntEnum
from pathlib import Path

import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto

from brokers.venues.ctrader import enums
from brokers.venues.ctrader.schema import SCHEMA
from config.launcher.binaries import Binaries
from tests.brokers.standins.ctrader import CTraderStandIn

HERE = Path(__file__).parent
REQUIREMENTS = HERE / "ctrader-requirements.txt"
# In Spotware's .proto files, but newer than the package.
NEWER = {("ErrorRes", "retryAfter"), ("GetTrendbarsRes", "hasMore")}
# The package has int32 for this and the .proto files int64, which reads both.
WIDENED = "netUnrealizedPnL"


@pytest.fixture(scope="module")
def official_python():
    """Its pins conflict with ours, so it has an environment of its own, built once."""
    recipe = REQUIREMENTS.read_bytes() + f"{sys.version} {sys.base_prefix}".encode()
    cache = Binaries.current().cache
    folder = cache / f"ctrader-sdk-{hashlib.sha256(recipe).hexdigest()[:12]}"
    python, receipt = folder / "bin/python", folder / "installed"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "ctrader-sdk.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists():
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            install = [python, "-m", "pip", "install", "--require-hashes", "-qr"]
            subprocess.run([*install, REQUIREMENTS], check=True)
            receipt.touch()
    return python


@pytest.fixture(scope="module")
def official(official_python):
    with CTraderStandIn() as standin:
        script = HERE / "standins/ctrader_official.py"
        ran = subprocess.run(
            [official_python, "-I", script, standin.account_id],
            env=standin.environment(),
            capture_output=True,
            text=True,
            timeout=60,
        )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout) | {"floor": standin.floor}


def official_name(name):
    return name if name.startswith("Proto") else f"ProtoOA{name}"


def test_every_field_is_as_the_official_descriptors_have_it(official):
    missing = set()
    for name, built in SCHEMA.classes.items():
        theirs, ours = official["messages"][official_name(name)], DescriptorProto()
        built.DESCRIPTOR.CopyToProto(ours)
        assert SCHEMA.payload_types.get(name) == theirs.get("payloadType", {}).get("default"), name
        for field in ours.field:
            if field.name not in theirs:
                missing.add((name, field.name))
                continue
            enum = SCHEMA.enum_fields.get((name, field.name))
            of = enum or field.type_name.lstrip(".")
            expected = dict(theirs[field.name])
            if field.name == WIDENED:
                assert expected["type"] == FieldDescriptor.TYPE_INT32
                expected["type"] = FieldDescriptor.TYPE_INT64
            # Ours have no defaults, which matters only in what we read.
            assert not expected.pop("default") or name.endswith("Req"), (name, field.name)
            assert expected == {
                "number": field.number,
                "type": FieldDescriptor.TYPE_ENUM if enum else field.type,
                "label": field.label,
                "of": official_name(of) if of else None,
            }, (name, field.name)
        if name.endswith("Req"):
            required = {key for key, each in theirs.items() if each["label"] == 2}
            assert required <= {field.name for field in ours.field}, name
    assert missing == NEWER


def test_every_enum_value_is_official(official):
    ours = [each for each in vars(enums).values() if each in IntEnum.__subclasses__()]
    assert {each.__name__ for each in ours} == set(SCHEMA.enum_fields.values())
    for enum in ours:
        values = {each.name: each.value for each in enum}
        assert values.items() <= official["enums"][official_name(enum.__name__)].items()
    withdrawals = {n for n in official["enums"]["ProtoOAChangeBalanceType"] if "E_WITHDRAW" in n}
    assert withdrawals <= set(enums.ChangeBalanceType.__members__)


def test_the_official_client_links_and_trades_on_the_stand_in(official):
    assert official["reused"] == "ACCESS_DENIED"
    assert all(each["whole"] for each in official["heard"])
    heard = {each["name"].removeprefix("ProtoOA"): each for each in official["heard"]}
    accounts = heard["GetAccountListByAccessTokenRes"]["ctidTraderAccount"]
    assert [each["isLive"] for each in accounts] == [False, False, True]
    assert heard["ErrorRes"]["errorCode"] == "ACCOUNT_NOT_AUTHORIZED"
    events = [each for each in official["heard"] if "executionType" in each]
    assert [each["executionType"] for each in events] == ["ORDER_ACCEPTED", "ORDER_FILLED"]
    deal = events[1]["deal"]
    assert (deal["filledVolume"], deal["executionPrice"]) == ("100000", 1.1)
    assert heard["ReconcileRes"]["position"][0]["stopLoss"] == 1.095
    assert heard["TraderRes"]["trader"]["balance"] == "10000000"
    assert heard["SymbolByIdRes"]["symbol"][0]["lotSize"] == "10000000"
    assert official["floor"].protection("EURUSD") == (1000, Decimal("1.095"))
