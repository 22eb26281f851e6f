from tests.support.cluster import client, live, proxy  # noqa: F401
