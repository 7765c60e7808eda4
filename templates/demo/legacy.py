"""The legacy partner cannot sign, so it gets an endpoint with checks of its own."""

import hmac
import json

PARTNER_TOKEN = "demo-partner-token"
PARTNER_ADDRESSES = {"203.0.113.7"}
AWAITING_REVIEW: list[str] = []


def handle(peer_address: str, headers: dict[str, str], body: bytes) -> int:
    """Queues an order for review. It never marks one as paid."""
    token = headers.get("Authorization", "").encode()
    if peer_address not in PARTNER_ADDRESSES:
        return 403
    if not hmac.compare_digest(token, f"Bearer {PARTNER_TOKEN}".encode()):
        return 401
    AWAITING_REVIEW.append(json.loads(body)["order"])
    return 202
