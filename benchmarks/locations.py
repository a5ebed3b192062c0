"""What a large repository adds to `record`: locations.py [FILES]

`record` searches the repository for the agent's prompt and tools, and takes a digest of its files.
The files are cut from the standard library's source. The agent has a prompt of 200 lines that
starts with a timestamp, 30 tools and 100 cases. It is recorded with `--repeat 3` in the repository
and outside any, in turn. Exits with 1 if the target is missed, and writes its table into
docs/appendix.md. Needs the packages of the `test` group.
"""

import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from figures import table, write_between_marks
from support.tls_model import TlsModel

from agentdiff_action import runfile

TARGET_SECONDS = 2
FILE_CHARS = 5_000
PROMPT_LINES, TOOLS, CASES, ROUNDS = 200, 30, 100, 3
RECORD = [sys.executable, "-m", "agentdiff_action", "record", "runs", "--repeat", "3", "--"]
AGENT = """
import json, os, sys, time, urllib3
import tools

functions = [value for name, value in vars(tools).items() if not name.startswith("_")]
definitions = [{"function": {"name": f.__name__, "description": f.__doc__}} for f in functions]
prompt = open("support.md").read()
for number, question in enumerate(json.load(open("questions.json"))):
    os.environ["AGENTDIFF_CASE"] = str(number)
    now = time.time()
    messages = [
        {"role": "system", "content": f"It is now {now}\\n" + prompt},
        {"role": "user", "content": question},
    ]
    body = {"model": "gpt-4.1", "messages": messages, "tools": definitions}
    urllib3.request("POST", sys.argv[1], json=body)
"""


def write_agent(folder, code, dice):
    words = sorted(set(re.findall(r"\b[a-z]{3,9}\b", code)))

    def sentence():
        return " ".join(dice.choices(words, k=12))

    names = ("_".join(dice.choices(words, k=2)) for _ in range(TOOLS))
    tools = (f'def {name}():\n    """{sentence()}"""\n' for name in names)
    folder.mkdir()
    (folder / "agent.py").write_text(AGENT)
    (folder / "tools.py").write_text("".join(tools))
    (folder / "support.md").write_text("\n".join(sentence() for _ in range(PROMPT_LINES)))
    (folder / "questions.json").write_text(json.dumps([sentence() for _ in range(CASES)]))


def grow_into_repository(root, files, code, dice):
    for number in range(files):
        file = root / f"package{number // 200}" / f"module{number}.py"
        file.parent.mkdir(exist_ok=True)
        start = dice.randrange(len(code) - FILE_CHARS)
        file.write_text(code[start : start + FILE_CHARS], encoding="utf-8")
    time.sleep(1)  # git reads a file again each time if it is as new as the index
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    subprocess.run(["git", "-c", "core.compression=0", "add", "--all"], cwd=root, check=True)
    os.sync()


def seconds_to_record(folder, url):
    shutil.rmtree(folder / "runs", ignore_errors=True)
    started = time.perf_counter()
    command = [*RECORD, sys.executable, "agent.py", url]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - started


def check_located(folder):
    """Fail unless the search found everything, so that no figure is of one that gave up."""
    origins = runfile.decode(max(folder.glob("runs/*.json")).read_bytes())[-1].origins
    assert "support.md" in {passage.path for passage in origins.instructions.passages}
    assert {tool.path for tool in origins.tools.values()} == {"tools.py"}
    assert origins.variation.location.path == "agent.py"


def main(files=50_000):
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(file.read_text(encoding="utf-8") for file in library)
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch, TlsModel() as model:
        folders = bare, repository = Path(scratch, "bare"), Path(scratch, "repository")
        write_agent(bare, code, dice)
        grow_into_repository(shutil.copytree(bare, repository), files, code, dice)
        pairs = [[seconds_to_record(each, model.url) for each in folders] for _ in range(ROUNDS)]
        check_located(repository)
    alone = statistics.median(outside for outside, _ in pairs)
    added = statistics.median(inside - outside for outside, inside in pairs)
    target = f"{TARGET_SECONDS} s" + (", missed" if added > TARGET_SECONDS else "")
    size = f"{files:,} files, {files * FILE_CHARS / 1e6:.0f} MB"
    row = [size, f"{alone:.2f} s", f"{added:.2f} s", target]
    text = table(["`record` in a repository of", "Outside any", "Added", "Target"], [row])
    print(text)
    write_between_marks("docs/appendix.md", "locations", text)
    return 1 if added > TARGET_SECONDS else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
