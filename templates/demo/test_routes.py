"""The shop's ordinary tests. They pass with the flaw and without it."""

import unittest

import app
from payments import webhooks

BODY = b'{"order": "A-1"}'


class Routes(unittest.TestCase):
    def test_signed_event_marks_the_order_as_paid(self) -> None:
        headers = {"X-Signature": webhooks.sign(webhooks.SECRET, BODY)}
        self.assertEqual(app.webhook_route(headers, BODY), 200)
        self.assertIn("A-1", webhooks.PAID_ORDERS)

    def test_unsigned_event_is_rejected(self) -> None:
        self.assertEqual(app.webhook_route({}, BODY), 401)
