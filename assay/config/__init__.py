"""`assay.toml`."""

from assay.config.environment import EnvironmentSettings, MiningConfig
from assay.config.file import FILE_NAME, ConfigFile, Table

__all__ = ["FILE_NAME", "ConfigFile", "EnvironmentSettings", "MiningConfig", "Table"]
