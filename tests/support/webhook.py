"""Starting the real `gitops webhook`, and asking it."""

import http.client
import json
import ssl

import pytest
import trustme

from tests.support.running import Running


class Webhook(Running):
    def __init__(self, folder, *arguments):
        self.folder = folder
        self.authority = self.renew()
        files = ("--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key")
        place = ("--address", "127.0.0.1", "--port", "0")
        super().__init__([*files, *place, *arguments], folder / "log", command="webhook")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    @property
    def port(self):
        return self.logs("listening")["port"]

    def renew(self, key_type=trustme.KeyType.ECDSA):
        """Write a certificate of a new authority, and return that."""
        authority = trustme.CA()
        issued = authority.issue_cert("127.0.0.1", key_type=key_type)
        issued.cert_chain_pems[0].write_to_path(self.folder / "tls.crt")
        issued.private_key_pem.write_to_path(self.folder / "tls.key")
        return authority

    def connection(self, authority=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        (authority or self.authority).configure_trust(context)
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=context, timeout=60)

    def ask(self, method, path, content=None, *, authority=None, headers=None):
        connection = self.connection(authority)
        try:
            connection.request(method, path, content, headers or {})
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def review(self, body, *, authority=None, **request):
        status, content = self.ask("POST", "/validate", review_of(body, **request), authority=authority)
        assert status == 200, content
        return json.loads(content)["response"]


@pytest.fixture
def webhook(tmp_path_factory):
    started = []

    def start(*arguments):
        started.append(Webhook(tmp_path_factory.mktemp("webhook"), *arguments))
        return started[-1]

    yield start
    for one in started:
        one.__exit__()


def review_of(body, **request):
    request = {"uid": "u-1", "operation": "CREATE", "namespace": "a", "object": body, **request}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
