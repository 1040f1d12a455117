"""Ask for a refund, and wait for the outcome. Needs an agent's token in SAYSO_TOKEN."""

from sayso.client import Client

sayso = Client()
called = sayso.call(
    "billing.refund",
    {"order": "A-1002", "cents": 1500},
    reason="The parcel never arrived.",
    key="case-7731",  # Run this twice, and there is still one ticket.
    wait=600,
)
print(called["ticket"]["state"], called["result"])
