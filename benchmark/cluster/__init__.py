"""Trials on an existing Ray cluster. Its nodes need covbench, but no file of this machine's."""

from importlib.util import find_spec

from ..errors import InputError

if not find_spec("ray"):
    raise InputError('--ray needs Ray. In covbench\'s folder, run: pip install ".[ray]"')
