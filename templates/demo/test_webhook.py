"""The tests of the webhook. Everyone edits this file."""

import unittest

from payments import webhooks

BODY = b'{"order": "A-1"}'


class Webhook(unittest.TestCase):
    def test_signed_event_is_accepted(self) -> None:
        headers = {"X-Signature": webhooks.sign(webhooks.SECRET, BODY)}
        self.assertEqual(webhooks.handle(headers, BODY), 200)

    def test_unsigned_event_is_rejected(self) -> None:
        for headers in ({}, {"X-Signature": "0" * 64}):
            status = webhooks.handle(headers, BODY)
            self.assertEqual(status, 401, f"an event with the headers {headers} got in")
