import io

import pytest

from assay.config.environment import LimitSettings
from assay.errors import InputError
from assay.records.sandbox import Root
from assay.sandbox import Job, open_sandbox


def test_a_dockerfile_and_system_packages_make_the_root(docker_engine, cache):
    with open_sandbox(cache, "docker") as sandbox:
        root = Root(dockerfile=f"FROM {sandbox.info.image}\nENV NOTE=ours\n", system_packages=("hello",))
        job = Job("hello --greeting=$NOTE", LimitSettings().resolve(None), root=root)
        assert sandbox.run(job, io.BytesIO()).log == "ours\n"
        assert sandbox.image(root).id != sandbox.info.image
        with pytest.raises(InputError, match="failed to build"):
            sandbox.image(Root(dockerfile=f"FROM {sandbox.info.image}\nRUN false\n"))
