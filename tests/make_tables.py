#!/usr/bin/env python3
"""Makes flags.tsv and choices.tsv in src/base/data again, by asking the real programs.

Usage: make_tables.py ETCD FOLDER...
Each folder holds one release's kubeadm, kubelet and control plane, and each minor of checked-releases.tsv needs one.
"""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "src" / "base" / "data"
PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"]
# What --help calls each type. Any other is text. A flag with no word is a boolean.
FORMS = {
    "": "boolean",
    "RuntimeDefault": "boolean",
    "int32": "int32",
    "Level": "int32",
    "int": "integer",
    "uint": "integer",
    "float": "number",
    "float32": "number",
    "duration": "duration",
    "quantity": "quantity",
    "ip": "address",
    "portRange": "port range",
}
# The last minor of flags that went after the newest checked release, from the release notes.
CADVISOR = "application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace \
enable-load-reader event-storage-age-limit event-storage-event-limit global-housekeeping-interval log-cadvisor-usage \
machine-id-file"
ANNOUNCED = {"pod-infra-container-image": "1.34"} | dict.fromkeys(CADVISOR.split(), "1.36")

Words = dict[str, set[str]]


def output(*command: str | Path) -> str:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60, check=False
    ).stdout


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text, re.DOTALL)
    if not found:
        sys.exit(f"no {pattern} in:\n{text[:2000]}")
    return found[1]


def words(pattern: str, text: str) -> set[str]:
    return set(re.findall(r"[\w-]+", find(pattern, text)))


def flags(program: Path) -> dict[str, str]:
    listed = re.findall(r"^ {2,6}(?:-\w, )?--([a-z][\w-]*)(?: (\S+))?", output(program, "--help"), re.MULTILINE)
    return {name.replace("_", "-"): FORMS.get(word, "") for name, word in listed}


def etcd_flags(etcd: Path) -> dict[str, str]:
    """Its help gives no types, so each flag is tried with a value of each."""

    def takes(name: str, value: str) -> bool:
        return "etcd Version" in output(etcd, f"--{name}={value}", "--version")

    forms = {}
    for name in re.findall(r"^  --([\w-]+)", output(etcd, "--help"), re.MULTILINE):
        if not takes(name, "x"):
            samples = [("true", "boolean"), ("1s", "duration"), ("2", "integer")]
            forms[name] = next((form for value, form in samples if takes(name, value)), "")
    return {name: form for name, form in forms.items() if form}


def phases(kubeadm: Path, command: str) -> set[str]:
    found, parent = set(), ""
    for child, name in re.findall(
        r"^(  /)?([a-z][\w-]*)  ", find("```(.*?)```", output(kubeadm, command, "--help")), re.MULTILINE
    ):
        parent = parent if child else name
        found.add(f"{parent}/{name}" if child else name)
    return found


def listed_words(folder: Path) -> Words:
    """What one release names. Its programs may take more, such as a controller's old name, or less."""
    server = output(folder / "kube-apiserver", "--help")
    packages = re.findall(rb"k8s\.io/api/([a-z]+)/(v\d\w*)\.", (folder / "kube-apiserver").read_bytes())
    groups = {"apps": "apps", "autoscaling": "autoscaling", "batch": "batch", "extensions": "extensions"}
    groups |= {"policy": "policy", "apiserverinternal": "internal.apiserver.k8s.io"}
    groups |= {"rbac": "rbac.authorization.k8s.io", "flowcontrol": "flowcontrol.apiserver.k8s.io"}
    apis = {
        f"{groups.get(group.decode(), group.decode() + '.k8s.io')}/{version.decode()}"
        for group, version in set(packages)
        if group != b"core"
    }
    return {
        "admission plugin": words(r"--enable-admission-plugins .*?list of admission plugins: (.*?)\.", server),
        "authorization mode": words(r"--authorization-mode .*?list of: (.*?)\.", server),
        "TLS version": set(re.findall(r"VersionTLS\d+", server)),
        "cipher suite": set(re.findall(r"TLS_\w+", server)),
        "controller": words(r"All controllers: (.*?)\n", output(folder / "kube-controller-manager", "--help")),
        "kubeadm gate": set(re.findall(r"(\w+)=true\|false", output(folder / "kubeadm", "init", "--help"))),
        "phase of kubeadm init": phases(folder / "kubeadm", "init"),
        "phase of kubeadm join": phases(folder / "kubeadm", "join"),
        "API": apis
        | {f"{group}.k8s.io/{v}" for group in ["apiextensions", "apiregistration"] for v in ["v1", "v1beta1"]},
    }


def registered_apis(folder: Path, candidates: set[str]) -> set[str]:
    """The API server names one that it lacks at a time. With none, it stops at the empty egress file."""
    apis = set(candidates)
    with tempfile.TemporaryDirectory() as work:
        key = f"{work}/key"
        output("openssl", "genrsa", "-out", key, "2048")
        base = f"""--etcd-servers=unix://{work}/none --cert-dir={work} --advertise-address=192.0.2.1
            --bind-address=127.0.0.1 --secure-port=26443 --permit-port-sharing --service-account-issuer=https://a.test
            --service-account-key-file={key} --service-account-signing-key-file={key}
            --service-cluster-ip-range=10.96.0.0/16 --egress-selector-config-file=/dev/null""".split()
        while True:
            said = output(folder / "kube-apiserver", *base, "--runtime-config=" + ",".join(apis))
            if "unknown api groups" in said:
                unknown = find(r"unknown api groups ([\w.,]+)", said).split(",")
                apis = {api for api in apis if api.split("/")[0] not in unknown}
            elif "has not been registered" in said:
                apis.remove(find(r"group version (\S+) that", said))
            else:
                find("(egress selector)", said)
                return apis


def taken_words(folder: Path, own: Words, candidates: Words) -> Words:
    def passes(name: str, refusal: str, command: Callable[[str], str]) -> set[str]:
        others = candidates[name] - own[name]
        return own[name] | {
            word for word in others if refusal not in output(folder / "kubeadm", *command(word).split())
        }

    refused = output(
        folder / "kube-controller-manager", "--controllers=none-such," + ",".join(candidates["controller"])
    )
    unknown = set(re.findall(r'([\w-]+)\\?" is not in the list', refused))
    if "none-such" not in unknown:
        sys.exit(f"the controller manager said:\n{refused}")
    taken = own | {"controller": candidates["controller"] - unknown, "API": registered_apis(folder, candidates["API"])}
    taken["kubeadm gate"] = passes(
        "kubeadm gate",
        "unrecognized",
        lambda gate: f"config images list --feature-gates={gate}=true --config=/dev/null",
    )
    # A phase is looked up before the config, at which kubeadm stops.
    for name, command in [("phase of kubeadm init", "init"), ("phase of kubeadm join", "join")]:
        start = f"{command} --dry-run --config=/none-such --skip-phases="
        taken[name] = passes(name, "invalid phase name", start.__add__)
    return taken


def lifetime(has: Iterable[str], minors: list[str]) -> list[str]:
    found = [minor for minor in minors if minor in has]
    return ["" if found[0] == minors[0] else found[0], "" if found[-1] == minors[-1] else found[-1]]


def rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (DATA / name).read_text().splitlines() if not line.startswith("#")]


def write(name: str, columns: str, table: Iterable[list[str]]) -> None:
    header = (
        f"# Made by tests/make_tables.py, from the programs of the releases in checked-releases.tsv.\n# {columns}\n"
    )
    (DATA / name).write_text(header + "".join("\t".join(row).rstrip() + "\n" for row in sorted(table)))


def write_flags(folders: dict[str, Path], etcd: Path) -> None:
    forms: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for minor, folder in folders.items():
        for program in PROGRAMS:
            for name, form in flags(folder / program).items():
                forms[program, name][minor] = form
    # A flag may be hidden before it goes, so a row that is there keeps its releases.
    table = {(row[0], row[1]): [*row[2:], "", "", ""][:3] for row in rows("flags.tsv")}
    for key, by_minor in forms.items():
        seen = set(by_minor.values())
        form = "integer" if seen == {"int32", "integer"} else seen.pop() if len(seen) == 1 else ""
        table[key] = [*table.get(key, lifetime(by_minor, list(folders)))[:2], form]
    for name, last in ANNOUNCED.items():
        table["kubelet", name][1] = last
    table |= {("etcd", name): ["", "", form] for name, form in etcd_flags(etcd).items()}
    columns = (
        "program\tflag\tfirst checked minor that has it\tlast minor that has it\tform of its value, unless any text"
    )
    write("flags.tsv", columns, ([*key, *cells] for key, cells in table.items()))


def write_choices(folders: dict[str, Path]) -> None:
    listed = {minor: listed_words(folder) for minor, folder in folders.items()}
    candidates: Words = defaultdict(set)
    for own in listed.values():
        for name, found in own.items():
            candidates[name] |= found
    has: dict[tuple[str, str], set[str]] = defaultdict(set)
    with ThreadPoolExecutor(2) as pool:
        all_taken = pool.map(lambda minor: taken_words(folders[minor], listed[minor], candidates), folders)
        for minor, taken in zip(folders, all_taken, strict=True):
            for name, found in taken.items():
                for word in found:
                    has[name, word].add(minor)
    columns = "set\tword\tfirst checked minor that takes it\tlast checked minor that takes it"
    write("choices.tsv", columns, ([*key, *lifetime(minors, list(folders))] for key, minors in has.items()))


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    given = {find(r"v(1\.\d+)", output(Path(path, "kubelet"), "--version")): Path(path) for path in sys.argv[2:]}
    folders = {minor: given[minor] for [minor] in rows("checked-releases.tsv")}
    write_flags(folders, Path(sys.argv[1]))
    write_choices(folders)


if __name__ == "__main__":
    main()
