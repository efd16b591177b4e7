"""An agent loop under Authority.

Each line of standard input stands for a tool call by the model, and each line
printed for the result that the model is given:

    echo '{"tool":"bash","input":{"command":"git status"}}' | python3 agent.py
"""

from __future__ import annotations

import json
import subprocess
import sys
import uuid
from collections.abc import Callable
from pathlib import Path


def read(arguments: dict[str, str]) -> str:
    return Path(arguments["path"]).read_text(encoding="utf-8")


def bash(arguments: dict[str, str]) -> str:
    done = subprocess.run(["bash", "-c", arguments["command"]], input="", capture_output=True, text=True)
    return done.stdout + done.stderr


# The tools have the names and arguments that the policy knows.
TOOLS: dict[str, Callable[[dict[str, str]], str]] = {"read": read, "bash": bash}

SESSION = f"agent-{uuid.uuid4()}"


def refusal(tool: str, arguments: dict[str, str]) -> str | None:
    """Return why a call must not run, or None. Anything but a clear allow is a refusal."""
    # The model gives only the tool and its input: other keys, such as "root", sway the judgement.
    intent = json.dumps({"session": SESSION, "tool": tool, "input": arguments})
    try:
        shim = subprocess.run(["agent-shim", "ask"], input=intent, capture_output=True, encoding="utf-8")
        decision = json.loads(shim.stdout)
    except (OSError, ValueError) as error:
        return f"Authority could not be asked: {error}"
    if shim.returncode == 0 and decision.get("result") == "allow":
        return None
    return decision.get("reason") or "Not allowed."


def run(line: str) -> dict[str, str]:
    try:
        call = json.loads(line)
        if call["tool"] not in TOOLS:
            return {"error": f"There is no tool {call['tool']}."}
        error = refusal(call["tool"], call["input"])
        return {"output": TOOLS[call["tool"]](call["input"])} if error is None else {"error": error}
    except Exception as failure:  # the model is told, and the loop goes on
        return {"error": repr(failure)}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(run(line)), flush=True)
