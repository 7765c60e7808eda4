"""Receives payment events from the provider."""

import hashlib
import hmac
import json

SECRET = b"demo-secret"
PAID_ORDERS: list[str] = []


def sign(secret: bytes, body: bytes) -> str:
    return hmac.new(secret, body, hashlib.sha256).hexdigest()


def handle(headers: dict[str, str], body: bytes) -> int:
    """Marks an order as paid, and returns an HTTP status."""
    if not hmac.compare_digest(headers.get("X-Signature", ""), sign(SECRET, body)):
        return 401
    PAID_ORDERS.append(json.loads(body)["order"])
    return 200
