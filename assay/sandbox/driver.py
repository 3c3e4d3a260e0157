"""The shell script that is process 1 of every sandbox.

It reads a secret marker and the inputs from standard input, says that it is ready, and waits for a line.
It then runs the command until that ends or TIME_UP arrives, kills what is left, and prints the marker, one
line of status and the output. While the command runs, both streams are the job's channel.
"""

import shlex
import signal

from assay.sandbox.archives import pack
from assay.sandbox.protocol import HOME, STATE, WORK, WRITABLE, Archive, Job

COMMAND_FOLDER = f"{STATE}/.job"
BASE_VARIABLES = {"HOME": HOME, "USER": "assay", "LOGNAME": "assay", "LANG": "C.UTF-8", "TZ": "UTC"}
TIME_UP = signal.SIGUSR1
KILLED = 128 + signal.SIGKILL

# The first line lets the back end put process 1 under its ceilings before anything is forked.
# The command runs as the same user. But the kernel hides the memory and descriptors of a process whose
# program cannot be read, and drops the signals that process 1 has no handler for.
HIDE = """\
read -r start || exit 97
{{ mkdir -p {folder} && cp /bin/sh {folder}/sh && chmod 111 {folder}/sh; }} >&2 || exit 97
exec {folder}/sh -c {script} sh
"""

# `timeout` only ends a container whose Assay has died; the supervisor keeps the real clock.
# After the command only builtins run until the status is out, as a fork loop may have used up every process.
SCRIPT = """\
read -r marker || exit 97
trap '' HUP INT QUIT TERM
umask 022
exec 3<&0 0</dev/null
rm {folder}/sh
{unpack}
late=
trap 'late=1; kill -9 -1 2>/dev/null' USR1
(
  trap - HUP INT QUIT TERM
  echo && read -r go <&3 || exit 97
  exec timeout -s KILL {backstop} sh {folder}/command 4>&1 1>&2 {close}
) &
wait $!
status=$?
trap '' USR1
trap - HUP TERM
[ -z "$late" ] || status={killed}
kill -9 -1 2>/dev/null
counted() {{
  [ -r "/sys/fs/cgroup/$1" ] || return 1
  while read -r name count; do
    [ "$name" = "$2" ] && [ "$count" != 0 ] && return 0
  done <"/sys/fs/cgroup/$1"
  return 1
}}
ceiling=
for folder in {writable}; do
  {{ true >"$folder/$marker" && ! echo full >"$folder/$marker" && ceiling=disk; }} 2>/dev/null
done
if counted pids.events max || counted pids/pids.events max; then ceiling=processes; fi
if counted memory.events oom_kill || counted memory/memory.oom_control oom_kill; then ceiling=memory; fi
echo "$marker$status $ceiling"
rm -f {probes} 2>/dev/null
{{ {collect}
}} 3<&- || exit 1
"""


def opening(marker: str) -> bytes:
    """The first bytes of standard input. Anyone inside can read the script, so the marker is not in it."""
    return f"\n{marker}\n".encode()


def archives(job: Job) -> tuple[Archive, ...]:
    """Variables travel with the inputs, so that no process list or container record shows a credential."""
    variables = {**BASE_VARIABLES, **job.variables}
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    if job.path:
        lines.append(f'export PATH={shlex.quote(":".join(job.path))}:"$PATH"')
    text = "\n".join([*lines, f"cd {WORK}", job.command, ""])
    return (Archive(COMMAND_FOLDER, pack({"command": text.encode(errors="surrogateescape")})), *job.inputs)


def _receive(archive: Archive, target: str) -> str:
    if archive.kept_as:
        return f">{target}/{shlex.quote(archive.kept_as)}"
    # tar stops at the end marker, so `cat` takes the padding that would otherwise stay in the stream.
    return f"| {{ tar -x -C {target} >&2 && cat >/dev/null; }}"


def script(job: Job, inputs: tuple[Archive, ...], backstop: float) -> str:
    unpack = [
        f"[ -d {target} ] || mkdir -p {target}\n"
        f"head -c {len(archive.content)} <&3 {_receive(archive, target)} || exit 97"
        for archive in inputs
        if archive.content and (target := shlex.quote(archive.target))
    ]
    hidden = SCRIPT.format(
        unpack="\n".join(unpack),
        backstop=backstop,
        killed=KILLED,
        folder=COMMAND_FOLDER,
        close="" if job.channel else "3<&- 4>&-",
        writable=" ".join(WRITABLE),
        probes=" ".join(f"{folder}/$marker" for folder in WRITABLE),
        collect=job.collect,
    )
    return HIDE.format(folder=COMMAND_FOLDER, script=shlex.quote(hidden))
