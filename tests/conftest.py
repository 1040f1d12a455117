import pytest

from tests.needs import need
from tests.postgres import Postgres, programs
from tests.world import World


@pytest.fixture(scope="session")
def postgres():
    need(programs(), "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """The address of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/sayso.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
async def world():
    async with World() as world:
        yield world


@pytest.fixture(params=["slack", "discord"])
def office(request, world):
    """The company on each chat platform."""
    return getattr(world, request.param)
