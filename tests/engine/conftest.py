from contextlib import AsyncExitStack

import pytest

from tests.engine.rig import Rig


@pytest.fixture
async def rig(database):
    async with AsyncExitStack() as stack:
        yield await Rig(database, stack).worker()
