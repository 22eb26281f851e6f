"""A real Firefox, which can reach nothing but loopback."""

import os
from contextlib import contextmanager

from selenium import webdriver

from gitops.sandbox.install import Package, install

FIREFOX = Package("firefox", "157.0", companions=("geckodriver", "gtk3", "alsa-lib"))
# Firefox calls home in many ways. A proxy that is not there stops them all, and loopback bypasses it.
PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 1,
    "network.proxy.socks5_remote_dns": True,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
}


@contextmanager
def browser(home):
    driver = install(FIREFOX, program="geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = str(driver.parent / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    environment = {**os.environ, "HOME": str(home), "LD_LIBRARY_PATH": str(driver.parent.parent / "lib")}
    with webdriver.Firefox(options, webdriver.FirefoxService(str(driver), env=environment)) as firefox:
        yield firefox
