import subprocess

from gitops.substitute.operators import OPERATORS

GLOBS = [
    "[!h]",
    "[!x]",
    "[h-]",
    "[-h]",
    "[z-a]",
    "[^z-a]",
    r"[\h]",
    r"[g\-i]",
    "[*h]",
    "[^]",
    "[h",
    "*l*l",
    "**",
]


def from_flux(tool, value, forms):
    lines = "".join(f"${{A{form}}}\n" for form in forms).encode()
    done = subprocess.run(
        [tool("flux"), "envsubst"], input=lines, env={"A": value}, capture_output=True, check=True
    )
    return done.stdout.decode().splitlines()


def test_globs_are_read_as_flux_reads_them(tool):
    forms = [(operator, glob) for operator in ("#", "##", "%", "%%") for glob in GLOBS]
    ours = [OPERATORS[operator]("hello/all", glob) for operator, glob in forms]
    assert ours == from_flux(tool, "hello/all", map("".join, forms))


def test_case_changes_letter_for_letter(tool):
    value = "\u00df stra\u00dfe \u0130 \u0391\u03a3 \u1f80 \ufb01 \u01c5"
    forms = ["^", "^^", ",", ",,"]
    assert [OPERATORS[form](value) for form in forms] == from_flux(tool, value, forms)


def test_a_value_as_large_as_a_config_map_is_trimmed():
    value = "a" * 1_000_000
    assert OPERATORS["%"](value, "-*a*a*") == value
    assert OPERATORS["#"](value + "-b", "*a*-") == "b"
