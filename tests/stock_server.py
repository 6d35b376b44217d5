"""Runs scripts as `python script.py` would, but pays for importing a toolbox only once.

`python stock_server.py TOOLBOX` reads jobs as lines of JSON, and answers each with an exit code. A job runs in a fork
of a process that has never imported the plugin, so it inherits no registry entry, scope or import from another job.
"""

import gc
import json
import os
import pickle
import runpy
import sys
import traceback
from importlib import import_module
from pathlib import Path

import numpy as np
import torch


def refuse_downloads(event, arguments):
    if event == "urllib.Request" or (event == "socket.connect" and isinstance(arguments[1], tuple)):
        raise RuntimeError(f"A test must not use the network: {event} {arguments}")


def run_job(folder, command, keep):
    """Leaves in `report.pkl` the classes of the modules that were called, and the variables named in `keep`."""
    assert "mvgeo_plugin" not in sys.modules
    os.chdir(folder)
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").resolve())
    with Path("output.txt").open("w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    sys.addaudithook(refuse_downloads)
    torch.manual_seed(0)
    np.random.seed(0)
    called = set()
    torch.nn.modules.module.register_module_forward_pre_hook(lambda module, _: called.add(type(module).__name__))
    sys.argv, sys.path[0] = command, str(Path(command[0]).parent)
    variables = runpy.run_path(command[0], run_name="__main__")
    Path("report.pkl").write_bytes(
        pickle.dumps((called, {name: variables[name] for name in keep if name in variables}))
    )


def serve(toolbox):
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # Building any optimizer imports dynamo.
    for module in (f"{toolbox}.apis", f"{toolbox}.models", f"{toolbox}.datasets", "torch._dynamo"):
        import_module(module)
    # Otherwise each fork's collector touches, and so copies, all of that memory.
    gc.freeze()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=answers)
            continue
        code = 0
        try:
            run_job(**json.loads(line))
        except BaseException:
            traceback.print_exc()
            code = 1
        sys.stdout.flush()
        os._exit(code)


if __name__ == "__main__":
    serve(sys.argv[1])
