import pytest

from calibrant.shared.store import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/new/folder/calibrant.db"
    return request.getfixturevalue("postgres")


@pytest.fixture
async def store(url):
    opened = await Store.open(url)
    yield opened
    await opened.close()
