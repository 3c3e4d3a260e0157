"""From what code imports to what an index calls it, and which packages no test run needs."""

import re

from packaging.utils import canonicalize_name

DISTRIBUTIONS = {
    "yaml": "pyyaml",
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "attr": "attrs",
    "OpenSSL": "pyopenssl",
    "jwt": "pyjwt",
    "dotenv": "python-dotenv",
    "socks": "pysocks",
    "zmq": "pyzmq",
    "git": "gitpython",
    "serial": "pyserial",
    "Crypto": "pycryptodome",
    "nacl": "pynacl",
    "dns": "dnspython",
    "pkg_resources": "setuptools",
    "distutils": "setuptools",
    "_pytest": "pytest",
    "xdist": "pytest-xdist",
    "rest_framework": "djangorestframework",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "magic": "python-magic",
    "multipart": "python-multipart",
    "ruamel": "ruamel-yaml",
    "grpc": "grpcio",
    "zope": "zope-interface",
    "google": "protobuf",
    "bson": "pymongo",
    "jose": "python-jose",
    "memcache": "python-memcached",
    "slugify": "python-slugify",
    "websocket": "websocket-client",
}
FIXTURES = {
    "mocker": "pytest_mock",
    "httpbin": "pytest_httpbin",
    "benchmark": "pytest_benchmark",
    "fs": "pyfakefs",
    "requests_mock": "requests_mock",
    "event_loop": "pytest_asyncio",
    "freezer": "pytest_freezegun",
    "subtests": "pytest_subtests",
    "httpserver": "pytest_httpserver",
    "httpx_mock": "pytest_httpx",
    "snapshot": "syrupy",
    "aiohttp_client": "pytest_aiohttp",
    "worker_id": "xdist",
    "db": "pytest_django",
}
OPTIONS = {
    **{name: f"pytest_{name}" for name in ("asyncio", "benchmark", "timeout", "socket", "django", "env")},
    **dict.fromkeys(("ds", "reuse", "nomigrations"), "pytest_django"),
    "reruns": "pytest_rerunfailures",
    "hypothesis": "hypothesis",
    "xdoctest": "xdoctest",
    "nbval": "nbval",
    "typeguard": "typeguard",
}
# Left out unless the tests import them: they are large, they break, and some change what pytest does.
UPKEEP = re.compile(
    r"(flake8|pylint|sphinx|mkdocs|tox|types|pre-commit|mypy|bump)[\w-]*|[\w-]*-(stubs|theme|themes)"
    r"|black|isort|ruff|yapf|autopep8|pep8|pep8-naming|pyflakes|pycodestyle|pydocstyle|bandit|pyright|pyrefly|ty"
    r"|nox|twine|build|furo|reno|towncrier|portray|myst-parser|check-manifest|codecov|coveralls|python-coveralls"
    r"|ipdb|pdbpp|jupyter|jupyterlab|notebook|prek|safety|codespell|hatch|poetry|flit|pip-tools|coverage"
    r"|pytest-(flake8|flakes|pep8|pycodestyle|pylint|black|isort|ruff|mypy[\w-]*|sugar|watch|runner|testmon"
    r"|randomly|random-order|html|checkdocs|enabler|perf|github-actions[\w-]*)"
)


def distribution(module: str) -> str:
    return DISTRIBUTIONS.get(module) or canonicalize_name(module)


def spellings(module: str) -> set[str]:
    """Names under which a project may have declared the module."""
    name = canonicalize_name(module)
    return {distribution(module), name, f"py{name}", f"python-{name}", f"{name}-python", f"django-{name}"}
