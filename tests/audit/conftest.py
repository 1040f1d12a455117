from contextlib import AsyncExitStack

import pytest

from tests.audit.rig import Audited


@pytest.fixture
async def rig(database, tmp_path):
    async with AsyncExitStack() as stack:
        yield await Audited(database, stack, tmp_path).worker()
