"""The package's version, which is also in pyproject.toml and version.hpp."""

VERSION = "0.2.0"
