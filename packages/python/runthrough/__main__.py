"""`python -m runthrough` is the command, with this Python first on an agent's PATH."""

import os
import subprocess
import sys

from . import _binary

command = [_binary.find(), *sys.argv[1:]]
if sys.platform == "win32":
    sys.exit(subprocess.call(command, env=_binary.environment()))
else:
    os.execve(command[0], command, _binary.environment())
