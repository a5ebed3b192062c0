"""What finding locations adds to `record` in a large repository: locations.py [FILES]

The repository's files are cut from the standard library's source. The agent has a prompt of 200
lines that starts with a timestamp, 30 tools and 100 cases, and is recorded three times. Exits with
1 if the target is missed, and writes its table into docs/appendix.md.
"""

import json
import random
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from figures import table, write_between_marks

from agentdiff_action.model.run import MEASURING_RULES, Run
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.hooks import Attempt
from agentdiff_action.recorder.locations import Locator

TARGET_SECONDS = 2
FILE_CHARS = 5_000
PROMPT_LINES, TOOLS, CASES, REPEATS = 200, 30, 100, 3
RUN = Run(format="recorded", measuring_rules=MEASURING_RULES)


def make_repository(root, files):
    """Return the agent's prompt, its tools and its cases' questions."""
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(file.read_text(encoding="utf-8") for file in library)
    dice = random.Random(1)
    for number in range(files):
        file = root / f"package{number // 200}" / f"module{number}.py"
        file.parent.mkdir(exist_ok=True)
        start = dice.randrange(len(code) - FILE_CHARS)
        file.write_text(code[start : start + FILE_CHARS], encoding="utf-8")

    words = sorted(set(re.findall(r"\b[a-z]{3,9}\b", code)))

    def sentence():
        return " ".join(dice.choices(words, k=12))

    prompt = "\n".join(sentence() for _ in range(PROMPT_LINES))
    tools = {"_".join(dice.choices(words, k=2)): sentence() for _ in range(TOOLS)}
    functions = [f'def {name}():\n    """{text}"""\n' for name, text in tools.items()]
    (root / "support.md").write_text(prompt)
    (root / "agent.py").write_text("".join(functions) + 'HEAD = f"It is now {now}"\n')
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    subprocess.run(["git", "add", "--all"], cwd=root, check=True)
    return prompt, tools, [sentence() for _ in range(CASES)]


def exchange(prompt, tools, question):
    body = {
        "model": "gpt-4.1",
        "messages": [
            {"role": "system", "content": f"It is now {time.time()}\n{prompt}"},
            {"role": "user", "content": question},
        ],
        "tools": [{"function": {"name": name, "description": tools[name]}} for name in tools],
    }
    url = "https://api.openai.com/v1/chat/completions"
    return Exchange(url=url, request_body=json.dumps(body).encode(), status=None, response_body=b"")


def seconds_to_locate(root, prompt, tools, questions):
    started = time.perf_counter()
    locator = Locator(root)
    for _ in range(REPEATS):
        attempts = [Attempt(case=question, is_selectable=True) for question in questions]
        for attempt in attempts:
            locator.observe(attempt, exchange(prompt, tools, attempt.case), is_counted=True)
        origins = [locator.finish(attempt, RUN).origins for attempt in attempts][-1]
    seconds = time.perf_counter() - started
    assert "support.md" in {passage.path for passage in origins.instructions.passages}
    assert {tool.path for tool in origins.tools.values()} == {"agent.py"}
    assert origins.variation.location.path == "agent.py"
    return seconds


def main(files=50_000):
    with tempfile.TemporaryDirectory() as scratch:
        agent = make_repository(Path(scratch), files)
        seconds = sorted(seconds_to_locate(Path(scratch), *agent) for _ in range(3))[1]
    target = f"{TARGET_SECONDS} s" + (", missed" if seconds > TARGET_SECONDS else "")
    size = f"{files:,} files, {files * FILE_CHARS / 1e6:.0f} MB"
    text = table(["Finding locations", "Added", "At most"], [[size, f"{seconds:.2f} s", target]])
    print(text)
    write_between_marks("docs/appendix.md", "locations", text)
    return 1 if seconds > TARGET_SECONDS else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
