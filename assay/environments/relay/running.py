"""Running a job with the relay at the other end of its channel."""

import tarfile
from dataclasses import replace
from typing import IO, NamedTuple

from assay.cache import Cache
from assay.ecosystems.base import RELAY_PORT, SCRIPTS, Step
from assay.environments import network
from assay.environments.relay.authority import Authority
from assay.environments.relay.downloads import Downloads
from assay.environments.relay.proxy import serve
from assay.environments.relay.rules import AccessRules, Role
from assay.environments.relay.state import StepState
from assay.errors import SandboxError
from assay.records.base import digest
from assay.records.lock import Lock
from assay.sandbox import Archive, ArchiveFile, Finished, Job, Sandbox, pack
from assay.sandbox.network.channel import forwarder, served_channel
from assay.sandbox.network.upstream import Upstream

PROXY = f"127.0.0.1:{RELAY_PORT}"
FIRST_FREE_PORT = 1024  # a sandbox may not listen below it
_NOT_STARTED = "The forwarder did not start."


class Relayed(NamedTuple):
    finished: Finished
    source_faltered: bool  # in a way that may pass


class Relay:
    def __init__(self, cache: Cache, sandbox: Sandbox) -> None:
        self._cache, self._sandbox = cache, sandbox
        self.settings = network.from_host()
        self._authority = Authority(cache.scratch)
        self._upstream = Upstream(self.settings.files[network.CERTIFICATES], self.settings.unverified)

    def run(self, job: Job, step: Step, lock: Lock, output: IO[bytes]) -> Relayed:
        """The job needs `perl`. Raises when a source of packages, and not the step, is at fault."""
        rules = AccessRules(self.settings, step, lock.ecosystem)
        state = StepState(
            self.settings,
            rules,
            self._authority,
            self._upstream,
            self.settings.proxies_for(lock.ecosystem),
            Downloads(self._cache),
            share_key=digest(lock.root, lock.toolchain),
            sealed=not step.shares,
        )
        wanted = rules.loopback_ports()
        ports = {address: each for address, each in wanted.items() if each[0].port >= FIRST_FREE_PORT}
        proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://{PROXY}")
        proxies["no_proxy"] = "localhost,127.0.0.1" if ports == wanted else ""
        variables = {**proxies, **{name.upper(): value for name, value in proxies.items()}}
        start = f"perl {SCRIPTS}/forward.pl {PROXY} {' '.join(ports)} || {{ echo {_NOT_STARTED}; exit 1; }}"
        stored = self._stored(state.downloads, step) if step.stored else b""
        job = replace(
            job,
            command=f"{start}\nexec 3<&- 4>&-\n{job.command}",
            variables={**job.variables, **self.settings.variables, **variables, "NODE_USE_ENV_PROXY": "1"},
            inputs=(*job.inputs, Archive(SCRIPTS, pack(self._files())), Archive(SCRIPTS, stored)),
        )
        with served_channel(lambda client, address: serve(state, client, ports.get(address, []))) as channel:
            finished = self._sandbox.run(replace(job, channel=channel), output)
        faltered = any(fault.may_pass for fault in state.faults.copy().values())
        return Relayed(self._judged(state, finished), faltered)

    def _files(self) -> dict[str, bytes]:
        files = {**self.settings.files, "forward.pl": forwarder()}
        files[network.CERTIFICATES] += self._authority.certificate
        return files

    def _stored(self, downloads: Downloads, step: Step) -> ArchiveFile:
        stored = ArchiveFile.empty(self._cache)
        with tarfile.open(stored.path, "w") as archive:
            for sha256 in filter(str.isalnum, dict.fromkeys(step.stored)):
                if file := downloads.open(sha256):
                    with file:
                        archive.addfile(archive.gettarinfo(arcname=f"stored/{sha256}", fileobj=file), file)
        return stored

    def _judged(self, state: StepState, finished: Finished) -> Finished:
        if state.errors:
            raise state.errors[0]
        log = self.settings.redact(finished.log)
        if not finished.succeeded and log.endswith(f"{_NOT_STARTED}\n"):
            raise SandboxError(f"A build could not be connected to the relay: {log[-500:]}")
        faults = sorted(state.faults.copy().values(), key=lambda fault: fault.role is not Role.ESSENTIAL)
        for fault in faults:
            if fault.stops(finished.succeeded, finished.log):
                raise fault.error("" if finished.succeeded else log)
        notes = {f"\nAssay's relay: {each.origin}: {each.cause}" for each in faults if each.cause}
        return replace(finished, log=log + self.settings.redact("".join(sorted(notes)[:10])))
