"""The version, for the modules that cannot import the package itself."""

VERSION = "0.1.0"
