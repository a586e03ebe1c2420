"""Each example of the manual runs here, or says why it cannot. A new one fails until it does."""

import io
import json
import re
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from accounts.notifications import notify
from agents.library.files import library_beside
from agents.parameters import declared
from agents.playbooks.config import merged
from agents.playbooks.files import parsed
from agents.playbooks.sections import require_sections
from agents.routines.running import run_routine
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from config.environment import SOURCE_ROOT
from market.importing import read_prices
from market.samples import SAMPLES
from tests.brokers.standins.alpaca import AlpacaStandIn
from tests.cast import Person
from tests.channels import add_channel, deliver
from tests.inputs.offline import stay_offline
from tests.manual import shell
from tests.manual.examples import EXAMPLES, examples_in, matching
from tests.market.outside import upload
from tests.prices import bars
from tests.signals import Listener
from tests.trading import open_account

MANAGE = "python3 manage.py"
# Commands, by how they begin.
ALONE = rf"{MANAGE} (backtest|optimize|inspect) "
OPERATORS = rf"(TOKEN=\$\()?{MANAGE} (token|context|staff|verify_ledger)\b"
SERVED = rf"api |curl .*(https://HOST|http://127\.0\.0\.1:8000)/|GET /api/|{OPERATORS}"
SETTING = r"([A-Z_]+)=[^\s$]+$"
BENCHMARK = rf'"\$\({MANAGE} setup\)/python" -m (benchmarks\.\w+)'
# Each has tests of its own. Here, its flags are checked against its help.
OF_THE_OPERATOR = (
    rf"(?:\w+=\S+ )*(?:{MANAGE}|tradehelm) "
    r"(up|run [a-z-]+|migrate|backup|restore|doctor|check-broker|reset-two-factor)\b"
)
NOT_RUN_HERE = {
    r"api\(\) ": "Every `api` command runs through it.",
    OF_THE_OPERATOR: "It stays in the foreground, or needs an installation in some state.",
    rf"(\w+=\S+ )*{MANAGE} test\b": "It runs these tests.",
    BENCHMARK: "It takes minutes.",
    r".*docker compose |cd deploy$|cp \.env\.example |mkdir -p backups$": "It needs Docker.",
    r"uv tool install |pip wheel ": "It installs every dependency anew.",
}
BLOCKS_NOT_RUN_HERE = {
    r"scrape_configs:": "It needs a Prometheus server.",
    r'\{"time": .*"logger": ': "It shows a line of a log.",
    r"The plan \w+ allows ": "It shows a refusal.",
    r'\{"plan": ': "It shows a reply.",
}
# By the file whose test reads it from the manual.
BLOCKS_RUN_ELSEWHERE = {
    r"groups:\n  - name: tradehelm": "tests/config/test_monitoring.py",
    r"import hashlib.*def verify\(archive": "tests/plans/test_export_and_closing.py",
}
# Whole blocks, by how they begin.
AGENT = r"from .*class Agent:.*def on_bar"
DECLARATION = r"class Agent:\n    params"
INDICATOR = r"OVERLAY = "
ROUTINE = r"def run\("
PLAYBOOK = r"---\nname:"
FOLDER = r"my_ensemble\.py"
PRICES = r"Date,Open"
NEWS = r"time,symbol,headline"
ALERT = r'\{"action": "\{\{'
NOTIFICATION = r'\{"id": "…", "type"'
VERIFIER = r"import base64.*def is_genuine"
OPTIMISATION = r'\{"agent": "…", "dataset": "…", "space"'
BLOCKS = (
    *(AGENT, DECLARATION, INDICATOR, ROUTINE, PLAYBOOK, FOLDER),
    *(PRICES, NEWS, ALERT, NOTIFICATION, VERIFIER, OPTIMISATION),
)


def commands(pattern):
    found = [(each.page, c) for each in matching("") for c in each.commands if re.match(pattern, c)]
    assert found, pattern
    return found


def blocks(pattern):
    assert matching(pattern), pattern
    return pytest.mark.parametrize("example", matching(pattern), ids=str)


def is_accounted_for(example):
    known = "|".join([ALONE, SERVED, SETTING, *NOT_RUN_HERE])
    is_known_block = any(
        re.match(pattern, example.text, re.S)
        for pattern in (*BLOCKS, *BLOCKS_NOT_RUN_HERE, *BLOCKS_RUN_ELSEWHERE)
    )
    return bool(example.mark) or is_known_block or all(re.match(known, c) for c in example.commands)


def test_every_example_runs_or_says_why_not():
    unknown = [str(each) for each in EXAMPLES if not is_accounted_for(each)]
    assert unknown == [], "Run it here, or mark it as tests/manual/examples.py says."


@pytest.mark.parametrize(
    ("text", "is_accepted"),
    [
        ("    python3 manage.py novel", False),
        ("- A list\n\n  ```python\n  print(1)\n  ```", False),
        ("<!-- not run: -->\n\n    novel", False),
        ("<!-- not run: it needs a Docker engine -->\n\n    novel", True),
        ("<!-- not run: it needs a Docker engine -->\n\nWords.\n\n    novel", False),
    ],
)
def test_a_new_example_does_not_pass_unseen(text, is_accepted):
    [example] = examples_in("new.md", text)
    assert is_accounted_for(example) == is_accepted


def test_the_tests_benchmarks_and_settings_that_examples_name_exist():
    for each in (each for each in EXAMPLES if each.mark.startswith("run by ")):
        path, _, name = each.mark.removeprefix("run by ").partition("::")
        assert f"def {name}(" in (SOURCE_ROOT / path).read_text(), each
    for pattern, path in BLOCKS_RUN_ELSEWHERE.items():
        assert all(each.page in (SOURCE_ROOT / path).read_text() for each in matching(pattern))
    for _, command in commands(BENCHMARK):
        assert find_spec(re.match(BENCHMARK, command)[1]), command
    for _, command in commands(rf".*{MANAGE} test\b"):
        assert all((SOURCE_ROOT / path).exists() for path in re.findall(r"tests/\S+", command))
    listed = (SOURCE_ROOT / ".env.example").read_text()
    for _, command in commands(SETTING):
        assert f"#{re.match(SETTING, command)[1]}=" in listed, command


def test_an_operators_command_has_the_flags_shown(tmp_path):
    shown = {}
    for _, command in commands(OF_THE_OPERATOR):
        name = re.match(OF_THE_OPERATOR, command)[1]
        shown.setdefault(name, set()).update(re.findall(r"--[a-z-]+", command))
    for name, flags in shown.items():
        offered = re.findall(r"--[a-z-]+", shell.run(f"{MANAGE} {name} --help", tmp_path))
        assert flags <= set(offered), name


@pytest.mark.parametrize("command", dict.fromkeys(command for _, command in commands(ALONE)))
def test_a_command_that_needs_no_server(command, tmp_path):
    expected = {"backtest": "Sharpe", "optimize": "Verdict", "inspect": "bars"}
    assert expected[command.split()[2]].lower() in shell.run(command, tmp_path).lower()


@pytest.mark.parametrize("page", dict.fromkeys(page for page, _ in commands(SERVED)))
def test_a_pages_requests_and_operators_commands(page, database, tmp_path, monkeypatch):
    person = Person.sign_up("you@example.com")
    with AlpacaStandIn() as alpaca, shell.serving() as url:
        for name, value in alpaca.environment().items():
            monkeypatch.setenv(name, value)
        stay_offline(monkeypatch, urlsplit(alpaca.url).port)
        values = _placeholders(person, page) | {
            '"key_id": "...", "secret_key": "..."': json.dumps(alpaca.keys())[1:-1]
        }
        token = person.api.defaults["HTTP_AUTHORIZATION"].split()[1]
        for command in (command for where, command in commands(SERVED) if where == page):
            command = re.sub(r"^GET /api/(.*)", r"api '\1'", command)
            for placeholder, value in values.items():
                command = command.replace(placeholder, value)
            if command.startswith("TOKEN="):
                token = shell.run(f"{command}\necho $TOKEN", tmp_path).strip()
                continue
            output = shell.run(command, tmp_path, url, TOKEN=token)
            saved = re.search(r" -o (\S+)", command)
            assert (tmp_path / saved[1]).read_bytes() if saved else output.strip(), command
            if "/signals/" in command:
                assert [each["verdict"] for each in json.loads(output)["decisions"]] == ["cleared"]
            elif command.startswith("api "):
                values |= _learned(command.split()[1], json.loads(output))


def _placeholders(person, page):
    """What the page supposes that its reader has already."""
    values = {"NAME_OR_ID": str(person.workspace_id)}
    if page == "docs/datasets.md":
        hours = (f"2024-01-{2 + n // 24:02}T{n % 24:02}:00Z,1,2,1,2,5\n" for n in range(96))
        dataset = person.upload("time,open,high,low,close,volume\n" + "".join(hours))
        values["DATASET_ID"] = dataset.json()["id"]
    if page == "docs/memory.md":
        values["{id}"] = person.agent()["id"]
    if page == "docs/integrations.md":
        values["SECRET"] = _listener(person).agent["signal_address"].rpartition("/")[2]
    return values


def _learned(route, reply):
    names = {"agent-studio": "AGENT_ID", "broker-links": "LINK_ID"}
    if route.endswith("/accounts"):
        return {"ACCOUNT_ID": reply["results"][0]["id"]}
    if "/" in route or "id" not in reply:
        return {}
    offers = {"OFFER_KEY": reply["accounts"][0]["key"]} if route == "broker-links" else {}
    return {names.get(route, f"{route.removesuffix('s').upper()}_ID"): reply["id"], **offers}


def _listener(person):
    days = "".join(f"2024-01-{day:02},200,200,200,200,9\n" for day in range(1, 9))
    dataset = person.upload(f"date,open,high,low,close,volume\n{days}", symbol="IBM").json()["id"]
    account = open_account(person, replay={"dataset": dataset, "bars_per_second": 0.001})
    return Listener(person, account=account).start(1)


@blocks(AGENT)
def test_an_agent_trades(example, tmp_path):
    (tmp_path / "Trend.py").write_text(matching(AGENT)[0].text)
    library = library_beside(tmp_path / "agent.py", example.text)
    result = run_backtest(example.text, [SAMPLES["ibm"].load()], Terms(), library=library)
    assert result.trades
    assert result.warnings == []


@blocks(DECLARATION)
def test_parameters_are_declared(example):
    defaults = {name: each.default for name, each in declared(example.text).items()}
    assert defaults == {"period": 20, "side": "long", "stop_pct": 5}


@blocks(FOLDER)
def test_files_beside_an_agent_give_it_a_member_and_the_example_indicator(example, tmp_path):
    (agent, _), (member, load), (indicator, take) = (
        (*line.split(None, 1), "")[:2] for line in example.commands
    )
    code = f"""from workspace_agents import load_agent
{take}
class Agent:
    def initialize(self, context):
        self.member = {load}
    def on_bar(self, bar):
        self.member.on_bar(bar)
    def get_state(self):
        return {{"midpoint": midpoint([9, 4, 6], [1, 2, 3], period=2)}}
"""
    [written] = matching(INDICATOR)
    for name, text in {
        agent: code,
        member: matching(AGENT)[0].text,
        indicator: written.text,
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    output = shell.run(f"{MANAGE} backtest {agent} market/samples/IBM.csv --json", tmp_path)
    assert json.loads(output)["final_state"] == {"midpoint": (6 + 2) / 2}


@blocks(ROUTINE)
def test_a_routine_runs(example):
    assert run_routine(example.text, {"back": 2}, [bars(1, 3, 2)]).result == {"low": 2, "high": 3}


@blocks(PLAYBOOK)
def test_a_playbook_imports(example):
    playbook = parsed(example.text.encode())
    require_sections(playbook["instructions"])
    assert merged({}, playbook["config"])["frequency_sec"] == 3_600


@blocks(PRICES)
def test_a_price_file_is_read(example):
    [series] = read_prices(io.BytesIO(example.text.encode()), symbol="X").series
    assert series.close.tolist() == [106]


@blocks(NEWS)
def test_a_news_file_is_read(example, owner):
    assert upload(owner, "/api/news-files", example.text).json()["symbols"] == ["XYZ"]


@blocks(ALERT)
def test_an_alert_as_tradingview_would_fill_it_in(example, owner):
    values = {
        "strategy.order.action": "sell",
        "strategy.market_position": "short",
        "ticker": "IBM",
        "timenow": f"{timezone.now():%FT%TZ}",
    }
    listener = _listener(owner)
    listener.post(re.sub(r"\{\{(.*?)\}\}", lambda match: values[match[1]], example.text))
    assert listener.list("decisions", "action") == ["short"]


@blocks(NOTIFICATION)
def test_a_webhook_has_the_keys_shown_and_passes_the_example_check(example, owner, receiver):
    channel = add_channel(owner, "webhook", address=receiver.url)
    with owner.scope():
        notify(owner.workspace_id, "fill", "Bought")
    deliver()
    [sent], [verifier], names = receiver.requests, matching(VERIFIER), {}
    assert sent.json.keys() == json.loads(example.text.replace("{…}", "{}")).keys()
    exec(verifier.text, names)
    assert names["is_genuine"](channel["signing_secret"], sent.headers, sent.body)


@blocks(OPTIMISATION)
def test_an_optimisation_starts(example, owner):
    agent = owner.create("/api/agent-studio", {"name": "Trend", "template": "sma_crossover"})
    dataset = owner.upload(SAMPLES["ibm"].path.read_text()).json()
    body = json.loads(example.text) | {"agent": agent["id"], "dataset": dataset["id"]}
    assert owner.create("/api/optimisations", body)["status"] == "queued"
