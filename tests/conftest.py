from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real observations beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real observations in ../shared/data")
    return folder
