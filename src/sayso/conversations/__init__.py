"""What chat events mean: ticket threads, an agent's turns, relayed approvals."""
