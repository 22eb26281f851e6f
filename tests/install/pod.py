"""Runs a Deployment's container as a plain process, with what a kubelet would give it."""

import base64
import os
import shutil
import site
import subprocess
import sys
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit

import yaml

import gitops

# Only root could put the token at the library's fixed path, so the library is told where it is.
SITE_CUSTOMIZE = """\
from kubernetes.config import incluster_config
incluster_config.SERVICE_TOKEN_FILENAME = {token!r}
incluster_config.SERVICE_CERT_FILENAME = {authority!r}
"""


class Pod:
    """`root` stands for the container's root. Its home cannot be written, and its volumes can."""

    def __init__(self, root, spec):
        self.root = root
        (self.container,) = spec["containers"]
        self.user = spec["securityContext"]["runAsUser"] if os.getuid() == 0 else os.getuid()
        self.group = spec["securityContext"]["runAsGroup"] if os.getuid() == 0 else os.getgid()
        root.chmod(0o755)

    def volume(self, path):
        assert path in [mount["mountPath"] for mount in self.container["volumeMounts"]]
        folder = self.root / "volumes" / path.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)
        return self.hand_over(folder)

    def hand_over(self, folder):
        for path in (folder, *folder.rglob("*")):
            os.chown(path, self.user, self.group, follow_symlinks=False)
        return folder

    def start(self, *, kubeconfig, token, log):
        cluster = yaml.safe_load(kubeconfig.read_text())["clusters"][0]["cluster"]
        server, files = urlsplit(cluster["server"]), self.root / "serviceaccount"
        files.mkdir()
        (files / "token").write_text(token)
        (files / "ca.crt").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
        paths = {"token": str(files / "token"), "authority": str(files / "ca.crt")}
        (files / "sitecustomize.py").write_text(SITE_CUSTOMIZE.format(**paths))
        self.hand_over(files)
        (self.root / "home").mkdir(mode=0o555)

        python, environment = self._python()
        environment["PYTHONPATH"] = f"{files}:{environment['PYTHONPATH']}"
        environment |= {one["name"]: str(self.volume(one["value"])) for one in self.container["env"]}
        environment |= {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root / "home"),
            "TMPDIR": str(self.volume("/tmp")),
            "KUBERNETES_SERVICE_HOST": server.hostname,
            "KUBERNETES_SERVICE_PORT": str(server.port),
        }
        become = {"user": self.user, "group": self.group, "extra_groups": []} if os.getuid() == 0 else {}
        command = [python, "-B", "-P", "-m", "gitops", *self.container["args"]]
        with log.open("w") as stderr:
            return subprocess.Popen(command, env=environment, cwd="/", stderr=stderr, **become)

    def _python(self):
        """The interpreter and the libraries of the tests, which may lie in root's home."""
        home = self.root / "python"
        library = Path(sysconfig.get_path("stdlib"))
        unused = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc")
        shutil.copytree(
            library, home / library.relative_to(sys.base_prefix), copy_function=link, ignore=unused
        )
        for shared in Path(sys.base_prefix, "lib").glob("libpython*.so*"):
            link(shared, home / "lib" / shared.name)
        link(sys.executable, home / "python")
        shutil.copytree(gitops.__path__[0], self.root / "code/gitops", copy_function=link)
        packages = [
            self._reachable(Path(folder)) for folder in site.getsitepackages() if os.path.isdir(folder)
        ]
        return home / "python", {
            "PYTHONHOME": str(home),
            "LD_LIBRARY_PATH": f"{home}/lib:{sys.base_prefix}/lib",
            "PYTHONPATH": ":".join(map(str, [self.root / "code", *packages])),
        }

    def _reachable(self, folder):
        if os.getuid() != 0 or all(one.stat().st_mode & 0o001 for one in (folder, *folder.parents)):
            return folder
        return shutil.copytree(folder, self.root / folder.relative_to("/"), copy_function=link)


def link(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:  # another file system, or another user's file
        shutil.copy2(source, target)
