"""Talks to one registry, logged in as it demands: with basic authentication or Docker's tokens."""

import re
import time
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from urllib3.util import Url

from gitops.manifest.errors import GitopsError
from gitops.manifest.hosts import is_loopback
from gitops.manifest.once import Once
from gitops.registry.connections import basic, same_origin, web_url
from gitops.registry.documents import Grant, parse
from gitops.registry.errors import RefusedError, UnavailableError
from gitops.registry.keychain import Keychain, Login
from gitops.registry.reference import DOCKER_HUB
from gitops.registry.transport import Answer, Call, NoTlsError, Transport

_DEFAULT_TOKEN_SECONDS = 60
_REFUSALS = (401, 403)
_READING_SCOPE = re.compile(r"repository:[\w./:-]+:(?:pull|metadata_read)", re.ASCII)
_CHALLENGE_PART = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


class _Challenge(NamedTuple):
    scheme: str
    realm: str = ""
    service: str = ""
    scopes: tuple[str, ...] = ()


class _Token(NamedTuple):
    value: str  # empty when it was refused
    expiry: float


class Session:
    """Safe to share among threads. Making one asks the registry how to log in."""

    def __init__(self, registry: str, transport: Transport, keychain: Keychain, *, insecure: bool) -> None:
        self._registry, self._transport, self._keychain = registry, transport, keychain
        self._logins: Once[list[Login]] = Once()
        self._tokens: Once[_Token] = Once()
        self.base = web_url(f"https://{'registry-1.docker.io' if registry == DOCKER_HUB else registry}/v2/")
        try:
            answer = transport.send(Call("GET", self.base))
        except UnavailableError as error:
            # A firewall or a proxy may hide that the port for HTTPS is closed.
            if not (insecure or (isinstance(error, NoTlsError) and is_loopback(self.base.host))):
                raise
            self.base = self.base._replace(scheme="http")
            answer = transport.send(Call("GET", self.base))
        self._challenge = self._challenge_in(answer)

    def send(self, repository: str, call: Call) -> Answer:
        """Tries each login that serves `repository`. Another host than the registry gets none."""
        if self._challenge is None or not same_origin(self.base, call.url):
            answer = self._transport.send(call)
            if answer.status not in _REFUSALS:
                return answer
            if not (challenge := self._challenge_in(answer)):
                raise RefusedError(f"{answer.url.netloc} refuses access (status {answer.status})")
            self._challenge = challenge
        known = self._logins.get((), partial(self._keychain.logins, self._registry))
        logins = [login for login in known if login.serves(repository)]
        for login in logins or [Login("")]:
            if accepted := self._send_as(login, self._challenge, repository, call):
                return accepted
        hint = "check the repository's name too: registries hide whether a private one exists"
        if not logins:
            raise RefusedError(
                f"{self._registry} wants a login for {repository}, and none is known", hint=hint
            )
        origins = " and ".join(dict.fromkeys(login.origin for login in logins))
        raise RefusedError(f"{self._registry} refused the login from {origins} for {repository}", hint=hint)

    def _send_as(self, login: Login, challenge: _Challenge, repository: str, call: Call) -> Answer | None:
        if login.registry_token or challenge.scheme == "basic":
            answer = self._authorized(call, _bearer(login.registry_token) or _basic(login))
            return None if answer.status in _REFUSALS else answer
        scopes: tuple[str, ...] = (f"repository:{repository}:pull",)
        # A token may be revoked early, or lack a scope that the refusal names, so it is replaced once.
        for _ in range(2):
            key = (challenge._replace(scopes=scopes), login)
            ask = partial(self._new_token, *key)
            token = self._tokens.get(key, ask)
            if token.expiry < time.monotonic():
                self._tokens.forget(key, token)
                token = self._tokens.get(key, ask)
            if not token.value:
                break
            answer = self._authorized(call, token.value)
            if answer.status not in _REFUSALS:
                return answer
            self._tokens.forget(key, token)
            if named := self._challenge_in(answer):
                scopes = tuple(dict.fromkeys(scopes + named.scopes))
        return None

    def _authorized(self, call: Call, authorization: str) -> Answer:
        return self._transport.send(call._replace(authorization=authorization))

    def _new_token(self, challenge: _Challenge, login: Login) -> _Token:
        asked_at = time.monotonic()
        answer = self._ask_token_service(challenge, login)
        # OAuth 2 refuses a refresh token with 400.
        if answer.status in (400, *_REFUSALS):
            return _Token("", float("inf"))
        if answer.status != 200:
            raise GitopsError(f"the token service of {self._registry} answered with status {answer.status}")
        grant = parse(answer.body, Grant, "a token")
        lifetime = grant.expires_in or _DEFAULT_TOKEN_SECONDS
        return _Token(_bearer(grant.token or grant.access_token or ""), asked_at + 0.9 * lifetime)

    def _ask_token_service(self, challenge: _Challenge, login: Login) -> Answer:
        realm = self._realm(challenge)
        fields = {"service": challenge.service} if challenge.service else {}
        if login.identity_token:
            form = {**fields, "scope": " ".join(challenge.scopes), "client_id": "gitops"}
            form.update(grant_type="refresh_token", refresh_token=login.identity_token)
            answer = self._transport.send(Call("POST", realm, form=urlencode(form), is_for_token=True))
            # Not every service has OAuth 2, and all answer a GET.
            if answer.status != 404:
                return answer
        ours = urlencode({**fields, "scope": challenge.scopes}, doseq=True)
        url = realm._replace(query="&".join(filter(None, (realm.query, ours))))
        return self._transport.send(Call("GET", url, authorization=_basic(login), is_for_token=True))

    def _realm(self, challenge: _Challenge) -> Url:
        try:
            realm = web_url(challenge.realm)
        except GitopsError:
            raise GitopsError(f"{self._registry} names no usable token service") from None
        if realm.scheme == "http" and (self.base.scheme, self.base.host) != ("http", realm.host):
            raise GitopsError(f"the token service of {self._registry} does not use HTTPS")
        return realm

    def _challenge_in(self, answer: Answer) -> _Challenge | None:
        """Only the registry itself may say where its logins go."""
        if answer.status != 401 or not same_origin(self.base, answer.url):
            return None
        offers: dict[str, dict[str, str]] = {}
        parameters: dict[str, str] = {}
        for part in _CHALLENGE_PART.finditer(answer.headers.get("WWW-Authenticate", "")):
            if part.lastindex == 1:
                parameters = offers.setdefault(part[1].lower(), {})
            else:
                parameters[part[1].lower()] = re.sub(r"\\(.)", r"\1", part[2] or part[3] or "")
        if (bearer := offers.get("bearer")) is not None:
            scopes = tuple(filter(_READING_SCOPE.fullmatch, bearer.get("scope", "").split()))
            return _Challenge("bearer", bearer.get("realm", ""), bearer.get("service", ""), scopes)
        return _Challenge("basic") if "basic" in offers else None


def _basic(login: Login) -> str:
    return basic(f"{login.username}:{login.password}".encode()) if login.username or login.password else ""


def _bearer(token: str) -> str:
    # http.client would refuse it too, in words that quote it.
    if not re.fullmatch("[ -~]*", token):
        raise GitopsError("a registry token is not one line of ASCII text")
    return token and f"Bearer {token}"
