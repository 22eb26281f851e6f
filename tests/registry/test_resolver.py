import threading
from contextlib import closing

import pytest

from gitops.registry.errors import NotFoundError, RefusedError, UnavailableError
from gitops.registry.keychain import Keychain
from gitops.registry.platform import Platform
from gitops.registry.reference import Reference
from gitops.registry.resolver import Request, Resolved, Resolver
from tests.conftest import run
from tests.support.registry import DOCKER_IMAGE, DOCKER_LIST, OCI_INDEX, PASSWORD
from tests.support.web_server import closed_port


def resolver_for(*registries, password=PASSWORD, **options):
    keychain = Keychain().with_pull_secrets(("ns/pull", one.pull_secret(password)) for one in registries)
    return Resolver(keychain=keychain, ca="".join(one.ca for one in registries), **options)


def resolve(resolver, text, **options):
    (outcome,) = resolver.resolve_all([Request(Reference.parse(text), **options)]).values()
    return outcome


@pytest.mark.parametrize("options", [{}, {"auth": "basic"}, {"auth": None}, {"tls": False}], ids=str)
def test_digests_equal_cranes(make_registry, tool, options):
    registry = make_registry(**options)
    registry.push_image("app:oci")
    registry.push_image("app:docker", media_type=DOCKER_IMAGE)
    registry.push_index("app:index", media_type=OCI_INDEX)
    registry.push_index("app:list", media_type=DOCKER_LIST)
    for tag in ("oci", "docker", "index", "list"):
        image = f"{registry.host}/app:{tag}"
        theirs = run([tool("crane"), "digest", image], env=registry.env, check=True).stdout.strip()
        assert resolve(resolver_for(registry), image) == Resolved(tag, theirs)


@pytest.mark.parametrize("platform", ["linux/amd64", "linux/arm/v7", "linux/arm64"])
def test_a_platforms_digest_equals_cranes(registry, tool, platform):
    index, _ = registry.push_index("app:1", ["linux/arm/v6", "linux/arm/v7", "linux/arm64", "linux/amd64"])
    image, wanted = f"{registry.host}/app:1", Platform(*platform.split("/"))
    theirs = run([tool("crane"), "digest", "--platform", platform, image], env=registry.env).stdout.strip()
    for text in (image, f"{image}@{index}"):
        assert resolve(resolver_for(registry), text, platform=wanted) == Resolved("1", theirs)
    missing = resolve(resolver_for(registry), image, platform=Platform("plan9", "386"))
    assert isinstance(missing, NotFoundError) and "no image for plan9/386" in str(missing)


def test_one_head_for_each_reference_and_one_token_for_each_repository(registry):
    digests = {tag: registry.push_image(f"app:{tag}") for tag in ("latest", "1", "2")}
    resolver = resolver_for(registry)
    requests = [Request(Reference.parse(f"{registry.host}/app{end}")) for end in ("", ":latest", ":1", ":2")]
    for _ in range(2):
        outcomes = resolver.resolve_all(requests * 3)
    assert set(outcomes.values()) == set(digests.items())
    assert sorted(registry.asked()) == [("HEAD", f"/v2/app/manifests/{tag}") for tag in sorted(digests)]
    assert len(registry.asked("/token")) == 1


def test_a_digest_needs_no_request(registry):
    digest = "sha256:" + "a" * 64
    assert resolve(resolver_for(registry), f"{registry.host}/app@{digest}") == Resolved("", digest)
    assert not registry.requests


def test_a_range_looks_through_every_page(registry):
    digests = {
        tag: registry.push_image(f"app:{tag}") for tag in ["1.2.0", "1.10.0", "1.9.0", "1.11.0-rc.1", "2.0.0"]
    }
    registry.page_size = 2
    resolver, image = resolver_for(registry), f"{registry.host}/app"
    assert resolve(resolver, image, semver="1.x") == Resolved("1.10.0", digests["1.10.0"])
    assert resolve(resolver, image, semver="*").tag == "2.0.0"
    assert resolve(resolver, image, semver="1.x", prereleases=("rc",)).tag == "1.11.0-rc.1"
    assert isinstance(resolve(resolver, image, semver="3.x"), NotFoundError)
    assert len(registry.asked("/tags/list")) == 3


@pytest.mark.parametrize("auth", ["token", "basic"])
def test_failures_are_told_apart(make_registry, auth):
    registry = make_registry(auth=auth)
    registry.push_image("app:1")
    unknown = resolve(resolver_for(registry), f"{registry.host}/app:2")
    assert isinstance(unknown, NotFoundError) and "has no tag 2" in str(unknown)
    refused = resolve(resolver_for(registry, password="wrong-word"), f"{registry.host}/app:1")
    assert isinstance(refused, RefusedError) and "the Secret ns/pull" in str(refused)
    assert "wrong-word" not in str(refused)
    anonymous = resolve(Resolver(ca=registry.ca), f"{registry.host}/app:1")
    assert isinstance(anonymous, RefusedError) and "wants a login" in str(anonymous)
    closed = resolve(resolver_for(registry), f"127.0.0.1:{closed_port()}/app:1")
    assert isinstance(closed, UnavailableError) and "unreachable" in str(closed)
    untrusted = resolve(Resolver(), f"{registry.host}/app:1")
    assert not isinstance(untrusted, UnavailableError) and "not trusted" in str(untrusted)


def test_a_mirror_comes_first_and_gets_only_its_own_login(make_registry):
    origin, mirror = make_registry(), make_registry()
    mirrored, unmirrored = mirror.push_image("public/app:1"), origin.push_image("app:2")
    keychain = Keychain().with_pull_secrets([("pull", origin.pull_secret())])
    mirrors = {origin.host: [f"127.0.0.1:{closed_port()}", f"{mirror.host}/public"]}
    resolver = Resolver(keychain=keychain, ca=origin.ca + mirror.ca, mirrors=mirrors)
    assert resolve(resolver, f"{origin.host}/app:1").digest == mirrored
    assert not origin.requests
    assert resolve(resolver, f"{origin.host}/app:2").digest == unmirrored
    assert not any("Basic" in headers.get("Authorization", "") for *_, headers in mirror.requests)


def test_a_slow_registry_cannot_outlast_the_patience_of_a_pass(make_registry):
    slow = make_registry()
    slow.intercept = lambda _: slow.closing.wait()
    with closing(resolver_for(slow, timeout=20, patience=0.2)) as resolver:
        outcome = resolve(resolver, f"{slow.host}/app:1")
    assert isinstance(outcome, UnavailableError)
    assert "not resolved within 0.2s" in outcome.cause


def test_many_registries_share_a_bounded_number_of_threads(monkeypatch):
    threads = set()

    def digest(_, reference):
        threads.add(threading.current_thread())
        return reference.registry

    monkeypatch.setattr("gitops.registry.client.Client.digest", digest)
    requests = [Request(Reference(f"127.0.0.1:{port}", "app", "1")) for port in range(1, 1000)]
    assert len(Resolver().resolve_all(requests)) == len(requests)
    assert len(threads) <= 512
