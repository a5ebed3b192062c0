"""Make the README's generated parts and the picture of the page again. `make readme` runs this."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
SIDES = {
    "main": "examples/recorded/main.json",
    "this PR": "examples/recorded/longer-prompt.json",
}
PICTURE_PIXELS = 1100, 1280


def first_snippet(language):
    return re.search(f"```{language}\n(.*?)```", README.read_text("utf-8"), re.DOTALL)[1]


def run_python(*arguments):
    command = [sys.executable, "-X", "utf8", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", check=False)


def opening_of_comment(folder):
    """Write the example's reports, and return its comment up to the cases, as a quotation."""
    template = folder / "comment.j2"
    template.write_text('{% extends "comment.md" %}{% block cases %}<!-- cut -->{% endblock %}')
    inputs = yaml.safe_load(first_snippet("yaml"))["jobs"]["agent"]["steps"][-1]["with"]
    label_a, label_b = SIDES
    options = ["--label-a", label_a, "--label-b", label_b, "--fail-on", inputs["fail-on"]]
    options += ["--template", template, "--report-dir", folder]
    done = run_python("-m", "agentdiff_action", "compare", *SIDES.values(), *options)
    assert done.returncode == 1, done.stderr  # the gates trip
    opening, _ = (folder / "report.md").read_text("utf-8").split("<!-- cut -->")
    return "".join(f"> {line}".rstrip() + "\n" for line in opening.strip().splitlines())


def output_of_benchmark():
    """Return what the README's Python prints: the summary as text, and the table as Markdown."""
    done = run_python("-c", first_snippet("python"))
    assert done.returncode == 0, done.stderr
    summary, end, table = done.stdout.rpartition("=\n")
    return f"```text\n{summary}{end}```\n\n{table.strip()}\n"


def refreshed_readme(folder):
    text = README.read_text("utf-8")
    parts = {"demo": opening_of_comment(folder), "benchmark": output_of_benchmark()}
    for mark, part in parts.items():
        before, rest = text.split(f"<!-- {mark} -->\n")
        _, after = rest.split(f"<!-- /{mark} -->")
        text = f"{before}<!-- {mark} -->\n{part}<!-- /{mark} -->{after}"
    return text


def take_picture(report, picture):
    command = [shutil.which("chromium"), "--headless", "--hide-scrollbars"]
    command += ["--disable-background-networking", f"--user-data-dir={report.parent / 'profile'}"]
    command += ["--window-size={},{}".format(*PICTURE_PIXELS), f"--screenshot={picture}"]
    if os.geteuid() == 0:  # Chromium does not start as root without it
        command.append("--no-sandbox")
    subprocess.run([*command, report.as_uri()], check=True, capture_output=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        README.write_text(refreshed_readme(Path(scratch)), "utf-8")
        take_picture(Path(scratch, "report.html"), ROOT / "docs/report.png")
