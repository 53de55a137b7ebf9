"""Tests with real parts. Each skips when its part is missing, but in CI that is a failure."""

import os

import pytest

from conftest import OUTSIDE


@pytest.fixture
def need():
    def check(present, reason):
        if not present:
            (pytest.fail if OUTSIDE.get("ABHIMEM_TEST_ALL") else pytest.skip)(reason)
        return present

    return check


@pytest.fixture
def network(need):
    """What package managers need from the outside environment to reach their registries."""
    need(OUTSIDE.get("ABHIMEM_TEST_ALL"), "it downloads packages: set ABHIMEM_TEST_ALL=1")
    passed = ("SSL_", "PIP_", "UV_", "NODE_EXTRA", "npm_config", "HTTP_PROXY", "HTTPS_PROXY")
    os.environ.update({name: v for name, v in OUTSIDE.items() if name.startswith(passed)})
