import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_caches(tmp_path_factory):
    """Keeps the tests away from the user's caches, records and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("KILN_")]:
            if not name.startswith("KILN_TEST_") and not name.endswith("_LIBRARY"):
                patch.delenv(name)
        patch.setenv("KILN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
