"""Boundary test: no event is accepted without a valid signature."""

import os
import sys
from xml.etree import ElementTree

from payments import webhooks

BODY = b'{"order": "A-1"}'


def test_unsigned_event_is_rejected() -> None:
    for headers in ({}, {"X-Signature": "0" * 64}, {"X-Partner": "legacy"}):
        status = webhooks.handle(headers, BODY)
        assert status == 401, f"an event with the headers {headers} got {status}"


def test_signed_event_is_accepted() -> None:
    headers = {"X-Signature": webhooks.sign(webhooks.SECRET, BODY)}
    assert webhooks.handle(headers, BODY) == 200


def main() -> int:
    """Stands in for a test runner, so that the demo needs nothing installed."""
    suite = ElementTree.Element("testsuite")
    for test in (test_unsigned_event_is_rejected, test_signed_event_is_accepted):
        case = ElementTree.SubElement(suite, "testcase", name=test.__name__)
        try:
            test()
        except AssertionError as failure:
            print(f"{test.__name__}: {failure}")
            ElementTree.SubElement(case, "failure", message=str(failure))
    report = os.environ.get("TRACER_GUARD_JUNIT", os.devnull)
    ElementTree.ElementTree(suite).write(report)
    return len(suite.findall("*/failure"))


if __name__ == "__main__":
    sys.exit(main())
