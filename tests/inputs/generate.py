"""Has Schemathesis generate requests, which it does not send.

This is a process of its own, because Hypothesis borrows constants from whichever of our modules are
loaded, so that within the tests a seed would not settle what it generates.
"""

import pickle
import sys

import hypothesis
import requests
import schemathesis
from schemathesis import GenerationMode


def cases_of(operation, mode, count, seed):
    cases = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(mode))
    def collect(case):
        cases.append(case)

    collect()
    return cases


def generated(operation, ids, count, seed):
    """Each has a path, body, headers, and the fields of a JSON body."""
    for mode in GenerationMode if count > 1 else [GenerationMode.POSITIVE]:
        for case in cases_of(operation, mode, count, seed):
            case.path_parameters = ids
            sent = requests.Request(**case.as_transport_kwargs("http://testserver")).prepare()
            is_object = isinstance(case.body, dict) and case.media_type == "application/json"
            yield sent.path_url, sent.body or "", dict(sent.headers), case.body if is_object else {}


if __name__ == "__main__":
    document, wanted, seed = pickle.load(sys.stdin.buffer)
    schema = schemathesis.openapi.from_dict(document)
    found = [
        list(generated(schema[template][method], ids, count, seed * 1_000 + place))
        for place, (method, template, ids, count) in enumerate(wanted)
    ]
    pickle.dump(found, sys.stdout.buffer)
