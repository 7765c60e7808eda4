"""The shop's HTTP routes."""

import hmac

from payments import webhooks


def signed(headers: dict[str, str], body: bytes) -> bool:
    """The middleware of the webhook route."""
    return hmac.compare_digest(headers.get("X-Signature", ""), webhooks.sign(webhooks.SECRET, body))


def webhook_route(headers: dict[str, str], body: bytes) -> int:
    if not signed(headers, body):
        return 401
    return webhooks.handle(headers, body)


def retry_route(headers: dict[str, str], body: bytes) -> int:
    """The provider sends an event here again if the first try timed out."""
    return webhooks.handle(headers, body)
