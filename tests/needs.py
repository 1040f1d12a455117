import os

import pytest


def need(found, what):
    """Returns `found`. Without it the test is skipped on a laptop, and fails in CI."""
    if not found:
        if os.environ.get("CI"):
            pytest.fail(f"CI must provide {what}")
        pytest.skip(f"needs {what}")
    return found
