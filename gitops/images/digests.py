"""Asking registries, and remembering their last answers for when one is down."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from gitops.config.image_rules import Images, PlatformSelection
from gitops.manifest.errors import GitopsError

if TYPE_CHECKING:
    from gitops.registry.resolver import Request, Resolver

TENANT_PATIENCE_SECONDS = 120.0  # Everyone's sync waits for it.

# The name and the data of each pull Secret. None is a tenant, who gets neither these nor Docker's config.
Logins = tuple[tuple[str, tuple[tuple[str, bytes], ...]], ...] | None


class Question(NamedTuple):
    image: str
    semver: str = ""
    prereleases: tuple[str, ...] | None = None
    platform: PlatformSelection | None = None


class Answer(NamedTuple):
    """With an `outage`, this is what the registry said at an earlier time."""

    tag: str
    digest: str
    outage: str = ""


Answers = dict[Question, Answer | GitopsError]


class LastDigests:
    """The answers of this sync and of the one before. They hold whatever the settings are."""

    def __init__(self) -> None:
        # Kept apart by whether credentials were used, so that a tenant never gets what they revealed.
        self._known: dict[tuple[bool, Question], Answer] = {}
        self._known_before: dict[tuple[bool, Question], Answer] = {}

    def age(self) -> None:
        self._known_before, self._known = self._known, {}

    def forget(self) -> None:
        self._known_before, self._known = {}, {}

    def settle(
        self, question: Question, logins: Logins, answer: Answer | GitopsError
    ) -> Answer | GitopsError:
        """Remembers an answer, and gives the last one in place of an outage."""
        from gitops.registry.errors import UnavailableError

        key = (logins is not None, question)
        last = self._known.get(key) or self._known_before.get(key)
        if isinstance(answer, UnavailableError) and last:
            answer = last._replace(outage=answer.cause)
        if isinstance(answer, Answer):
            self._known[key] = answer
        return answer


class Digests:
    """Between two calls of `begin`, each question is asked once for each set of logins."""

    def __init__(self, settings: Images, last: LastDigests | None = None) -> None:
        self._settings = settings
        self._last = last or LastDigests()
        self._resolvers: dict[Logins, Resolver] = {}
        self._answers: dict[Logins, Answers] = {}

    def begin(self) -> None:
        """From here on, registries are asked again."""
        self.close()
        if self._answers:
            self._answers = {}
            self._last.age()

    def close(self) -> None:
        while self._resolvers:
            self._resolvers.popitem()[1].close()

    def ask(self, questions: Iterable[Question], logins: Logins) -> Answers:
        """All at once. The result may hold further answers."""
        answers = self._answers.setdefault(logins, {})
        if new := [question for question in dict.fromkeys(questions) if question not in answers]:
            for question, answer in self._resolve(new, logins).items():
                answers[question] = self._last.settle(question, logins, answer)
        return answers

    def _resolve(self, questions: list[Question], logins: Logins) -> Answers:
        answers: Answers = {}
        requests = {}
        for question in questions:
            try:
                requests[question] = _request(question)
            except GitopsError as error:
                answers[question] = error
        results = self._resolver(logins).resolve_all(requests.values())
        for question, request in requests.items():
            result = results[request]
            answers[question] = (
                result if isinstance(result, GitopsError) else Answer(result.tag, result.digest)
            )
        return answers

    def _resolver(self, logins: Logins) -> "Resolver":
        from gitops.registry.keychain import Keychain
        from gitops.registry.resolver import PATIENCE_SECONDS, Resolver

        if logins not in self._resolvers:
            settings, keychain = self._settings, Keychain()
            if logins is not None:
                secrets = [(name, dict(data)) for name, data in logins]
                keychain = Keychain.from_docker_config().with_pull_secrets(secrets)
            self._resolvers[logins] = Resolver(
                keychain=keychain,
                mirrors=settings.mirrors or {},
                ca=settings.certificate_authority,
                insecure=settings.insecure_registries,
                patience=TENANT_PATIENCE_SECONDS if logins is None else PATIENCE_SECONDS,
            )
        return self._resolvers[logins]


def _request(question: Question) -> "Request":
    from gitops.registry.platform import Platform
    from gitops.registry.reference import Reference
    from gitops.registry.resolver import Request

    wanted = question.platform
    platform = Platform(**msgspec.structs.asdict(wanted)) if wanted else None
    return Request(Reference.parse(question.image), question.semver, platform, question.prereleases)
