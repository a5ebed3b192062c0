"""`record` on the real vitest and jest, against the scripted model. Needs npm."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import ROOT, compare, save
from support.clients import NODE_PRELUDE
from support.node_clients import install_packages, record_with_hooks
from support.recorded import calls_of, finish, record, saved_runs, start

from agentdiff_action.model.case_names import stand_in

PROMPT = "Where does PROMPT-SECRET live?"
HELPERS = f"""{NODE_PRELUDE}
const ask = async () => (await post(url(), PLAIN)).text();
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
class OutOfStock extends Error {{}}
"""
# What both runners can run.
SUITE = f"""
describe("shop", () => {{
  for (const calls of [1, 2, 3, 4, 5, 6, 7])
    test.concurrent(`makes ${{calls}}`, async () => {{
      for (let made = 0; made < calls; made++) await ask();
    }});
  test.concurrent("starts a child", async () => {{
    await pause(5);
    (await childProcess()).execFileSync("node", ["child.mjs"]);
  }});
  test.concurrent("names its case", async () => {{
    process.env.AGENTDIFF_CASE = "own";
    await ask();
  }});
}});
test("fails", async () => {{ await ask(); expect(1).toBe(2); }});
test("misses an assertion", async () => {{ expect.assertions(1); await ask(); }});
test("times out", async () => {{ await ask(); await new Promise(() => {{}}); }}, 1500);
test("raises", async () => {{
  await ask();
  throw new OutOfStock("ERROR-SECRET");
}});
test("raises at once", () => {{ null.field; }});
test("calls no model", () => {{}});
test.skip("is skipped", ask);
test.each(["lookup", {json.dumps(PROMPT)}])("answers %s well", () => ask());
let tries = 0;
const flaky = async () => {{ await ask(); expect(++tries).toBe(2); }};
"""
EXPECTED = {f"shop > makes {calls}": [(calls, True)] for calls in range(1, 8)} | {
    "shop > starts a child": [(1, True)],
    "own": [(1, True)],
    "fails": [(1, False)],
    "misses an assertion": [(1, False)],
    "times out": [(1, False)],
    "raises": [(1, False)],
    "raises at once": [(0, False)],
    "answers lookup well": [(1, True)],
    f"answers {stand_in(PROMPT)} well": [(1, True)],
    "is known to fail": [(1, False)],
    "is retried": [(1, False), (1, True)],
}
VITEST = f"""
import {{ describe, expect, test }} from "vitest";
const childProcess = (): Promise<any> => import("node:child_process");
{HELPERS}{SUITE}
test.fails("is known to fail", async () => {{ await ask(); expect(1).toBe(2); }});
test("is retried", {{ retry: 1 }}, flaky);
test("skips itself", async ({{ skip }}) => {{ await ask(); skip(); }});
"""
JEST = f"""
const childProcess = () => require("node:child_process");
{HELPERS}{SUITE}
test.failing("is known to fail", async () => {{ await ask(); expect(1).toBe(2); }});
"""
JEST_RETRY = f"""{HELPERS}
jest.retryTimes(1);
let tries = 0;
test("is retried", async () => {{ await ask(); expect(++tries).toBe(2); }});
"""
FILES = {
    "vitest": {"evals/shop.test.ts": VITEST},
    "jest": {"evals/shop.test.js": JEST, "evals/retry.test.js": JEST_RETRY},
}
REPORTS = {"vitest": ["run", "--reporter=json"], "jest": ["--json"]}


def lay_out(package, files):
    """Write a repository that has the package, and return the package's program."""
    Path("node_modules").symlink_to(install_packages(package, "openai@6"))
    save("package.json", {"private": True})
    save("child.mjs", f"{HELPERS}await ask();")
    for name, source in files.items():
        save(name, source)
    return f"node_modules/.bin/{package.partition('@')[0]}"


def results_in(report):
    files = json.loads(report)["testResults"]
    tests = [test for file in files for test in file["assertionResults"]]
    return sorted((test["fullName"], test["status"], test["failureMessages"]) for test in tests)


def by_test():
    found = {}
    for run in saved_runs():
        found.setdefault(run.case.rpartition("::")[2], []).append(run)
    return found


@pytest.mark.parametrize("package", ["vitest@3", "vitest@4", "jest@29", "jest@30"])
def test_each_test_gets_its_calls_and_its_result_and_the_report_is_unchanged(model, package):
    runner = package.partition("@")[0]
    command = [lay_out(package, FILES[runner]), *REPORTS[runner], "--testTimeout=60000"]
    bare = finish(start(model, command))
    files = set(Path().rglob("*"))
    tapped = record(model, command)
    assert tapped.returncode == bare.returncode == 1
    assert results_in(tapped.stdout) == results_in(bare.stdout)
    assert {path for path in Path().rglob("*") if path.parts[0] != "runs"} == files
    runs = by_test()
    assert {
        name: sorted((len(calls_of(run)), run.success) for run in attempts)
        for name, attempts in runs.items()
    } == EXPECTED
    crashes = {name: run.crash for name, (run, *_) in runs.items() if run.crash}
    exceptions = {name: crash.exception for name, crash in crashes.items()}
    assert exceptions == {"raises": "OutOfStock", "raises at once": "TypeError"}
    [(path, source), *_] = FILES[runner].items()
    location = crashes["raises"].location
    assert (location.path, runs["raises"][0].case) == (path, f"{path}::raises")
    assert "throw new OutOfStock" in source.splitlines()[location.line - 1]


@pytest.mark.parametrize(
    "command", ["vitest@4 --pool=threads", "vitest@4 --pool=vmForks", "jest@30 --runInBand"]
)
def test_only_the_chosen_cases_run_in_every_kind_of_worker(model, command):
    package, option = command.split()
    tests = 'describe("shop", () => { test("old", ask); test.concurrent("new", ask); });'
    program = lay_out(package, {"a.test.js": HELPERS + tests})
    save("skip.json", {"skip": ["a.test.js::shop > old"]})
    options = [option, *(["--run", "--globals"] if "vitest" in package else [])]
    done = record_with_hooks(model, [program, *options], SKIP="skip.json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert ([run.case for run in saved_runs()], len(model.ledger)) == (["a.test.js::shop > new"], 1)


@pytest.mark.parametrize("command", ["vitest@4 --run --globals", "jest@30"])
def test_a_file_that_cannot_be_imported_is_a_crash(model, command):
    package, *options = command.split()
    files = {"good.test.js": f'{HELPERS}test("lookup", ask);', "bad.test.js": "null.field;"}
    record(model, [lay_out(package, files), *options])
    bad, good = saved_runs()
    assert (bad.case, bad.crash.exception, good.success) == ("bad.test.js", "TypeError", True)


@pytest.mark.parametrize("command", ["vitest@4 --run --globals", "jest@30"])
def test_a_case_that_a_test_named_does_not_reach_later_set_up(model, command):
    package, *options = command.split()
    tests = """
        test("a", () => { process.env.AGENTDIFF_CASE = "own"; return ask(); });
        describe("later", () => { beforeAll(ask); test("b", () => {}); });
    """
    record(model, [lay_out(package, {"a.test.js": HELPERS + tests}), *options])
    assert [run.case for run in saved_runs()] == ["main", "own"]


def test_vitest_gives_the_score_in_a_tests_meta(model):
    test = 'test("scored", async ({ task }) => { await ask(); task.meta.score = 0.75; });'
    record(model, [lay_out("vitest@4", {"a.test.js": HELPERS + test}), "--run", "--globals"])
    assert [run.score for run in saved_runs()] == [0.75]


def test_a_jest_that_runs_tests_in_an_unknown_way_is_one_case_and_record_says_so(model):
    runner = """
        module.exports = async (_global, _config, _environment, _runtime, testFilePath) => {
          await ask();
          return { ...require("@jest/test-result").createEmptyTestResult(), testFilePath };
        };
    """
    program = lay_out("jest@30", {"a.test.js": "", "runner.js": HELPERS + runner})
    done = record(model, [program, "--testRunner=./runner.js"])
    assert [run.case for run in saved_runs()] == ["main"]
    assert re.search("jest.*one case", done.stderr), done.stderr


def test_two_recordings_of_the_example_go_straight_into_compare(model):
    skipped = shutil.ignore_patterns("node_modules", "runs")
    shutil.copytree(ROOT / "examples" / "vitest", ".", ignore=skipped, dirs_exist_ok=True)
    Path("node_modules").symlink_to(install_packages("vitest@4", "openai@6"))
    subprocess.run(["git", "init", "--quiet"], check=True)
    for folder in ("main", "longer"):
        done = record(model, ["npm", "test"])
        assert done.returncode == 0, done.stdout + done.stderr
        Path("runs").rename(f"../{folder}")
        save("prompt.md", Path("prompt.md").read_text() + "Quote the page that you used.\n" * 12)
    report = compare("../main", "../longer")
    names = ["lookup", "refund", "returns", "weather"]
    assert [case["name"] for case in report["cases"]] == [
        f"shop.test.ts::shop > {n}" for n in names
    ]
    assert report["causes"][0]["kind"] == "instructions"
