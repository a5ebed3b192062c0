"""Which case a Node call belongs to: async contexts, children, and node:test."""

import json
import re
import shutil

import pytest
from support import save
from support.clients import NODE_PRELUDE, node_agent
from support.node_clients import record_with_hooks
from support.recorded import calls_of, finish, record, saved_runs, start

from agentdiff_action.model.case_names import stand_in

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

ASK = """
const ask = async () => (await post(url(), PLAIN)).text();
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
"""
NODE_TEST = """
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { beforeEach, describe, test } from "node:test";
"""


def call_counts():
    return {run.case: len(calls_of(run)) for run in saved_runs()}


def node_tests(source):
    save("evals/shop.test.mjs", NODE_PRELUDE + ASK + NODE_TEST + source)
    return ["node", "--test", "--test-reporter=tap", "evals/shop.test.mjs"]


def test_concurrent_tasks_keep_their_own_case_and_pass_it_to_their_children(model):
    save("child.mjs", NODE_PRELUDE + ASK + "await ask();")
    source = """
        import { execSync, spawn } from "node:child_process";
        import { once } from "node:events";
        import { env } from "node:process";
        import { Worker } from "node:worker_threads";

        const tasks = {
          plain: ask,
          spawned: () => once(spawn("node", ["child.mjs"]), "exit"),
          synchronous: () => execSync("node child.mjs", { env: { ...process.env } }),
          worker: () => once(new Worker("./child.mjs"), "exit"),
        };
        await Promise.all(Object.entries(tasks).map(async ([name, task]) => {
          env.AGENTDIFF_CASE = name;
          await ask();
          await task();
          console.log(process.env.AGENTDIFF_CASE === name);
        }));
    """
    assert record(model, node_agent(ASK + source)).stdout == "true\n" * 4
    assert call_counts() == {"plain": 2, "spawned": 2, "synchronous": 2, "worker": 2}


def test_a_case_that_a_helper_sets_or_that_is_deleted_or_replaced_still_holds(model):
    source = """
        await pause(1).then(() => (process.env.AGENTDIFF_CASE = "helper"));
        await ask();
        delete process.env.AGENTDIFF_CASE;
        await ask();
        process.env = { ...process.env, AGENTDIFF_CASE: "replaced" };
        await ask();
    """
    record(model, node_agent(ASK + source))
    assert call_counts() == {"helper": 1, "main": 1, "replaced": 1}


def test_process_env_behaves_as_it_does_unrecorded(model):
    agent = node_agent("""
        import { once } from "node:events";
        import { Worker } from "node:worker_threads";

        process.env.COUNT = 3;
        process.env.TZ = "Asia/Tokyo";
        const hasCase = "AGENTDIFF_CASE" in process.env;
        console.log(typeof process.env.COUNT, new Date(0).getHours(), hasCase);
        console.log(structuredClone({ nested: [process.env] }).nested[0].COUNT);
        const source = "console.log(require('worker_threads').workerData.COUNT)";
        await once(new Worker(source, { eval: true, workerData: process.env }), "exit");
    """)
    bare, tapped = finish(start(model, agent)), record(model, agent)
    assert tapped.stdout == bare.stdout == "string 9 false\n3\n3\n"


@pytest.mark.parametrize(
    "starts_it",
    [
        'spawnSync("./claude", ["-p", "PROMPT-SECRET"])',
        """execSync(`cd . && KEY=1 "./claude" -p 'PROMPT-SECRET; more'`)""",
        'await once(exec("./claude -p PROMPT-SECRET"), "exit")',
    ],
)
def test_an_agent_program_that_no_tap_reaches_makes_the_recording_incomplete(model, starts_it):
    save("claude", "#!/bin/sh\n").chmod(0o755)
    imports = """
        import { exec, execSync, spawnSync } from "node:child_process";
        import { once } from "node:events";
    """
    record(model, node_agent(f"{ASK}{imports} await ask(); {starts_it}; process.exit(0);"))
    [run] = saved_runs()
    assert "recording-incomplete" in [note.kind for note in run.notes]


def test_a_prompt_that_mentions_an_agent_program_is_not_taken_for_one(model):
    source = """await ask(); (await import("child_process")).execSync("echo 'a; claude -p'");"""
    record(model, node_agent(ASK + source))
    assert saved_runs()[0].tokens == model.tokens()


SUITE = """
describe("shop", { concurrency: true }, () => {
  test("passes", async () => { await ask(); await pause(20); await ask(); });
  test("fails", async () => { await ask(); assert.equal(1, 2); });
  test("raises", async () => {
    await ask();
    null.field; // the crash
  });
  test("starts a child", async () => { await pause(5); execFileSync("node", ["child.mjs"]); });
  test("names its case", async () => { process.env.AGENTDIFF_CASE = "own"; await ask(); });
  test("skips itself", async (t) => { await ask(); t.skip(); });
  test("is to do", { todo: true }, async () => { await ask(); assert.fail(); });
  test("is skipped", { skip: true }, ask);
});
test("raises at once", () => { throw new RangeError("ERROR-SECRET"); });
test("calls back", (t, done) => void ask().then(() => done()));
test("holds", async (t) => {
  await t.test("twin", ask);
  await t.test("twin", async () => { await ask(); assert.fail(); });
});
for (const prompt of ["lookup", "Where does PROMPT-SECRET live?"]) test(`answers ${prompt}`, ask);
"""


def test_node_test_gives_each_test_its_calls_and_its_result(model):
    save("child.mjs", NODE_PRELUDE + ASK + "await ask();")
    command = node_tests(SUITE)
    bare, tapped = finish(start(model, command)), record(model, command)
    timeless = re.compile(r"duration_ms.*")
    assert timeless.sub("", tapped.stdout) == timeless.sub("", bare.stdout)
    assert tapped.returncode == bare.returncode == 1
    runs = {run.case.removeprefix("evals/shop.test.mjs::"): run for run in saved_runs()}
    crashes = {name: run.crash.exception for name, run in runs.items() if run.crash}
    assert crashes == {"shop > raises": "TypeError", "raises at once": "RangeError"}
    assert {name: (len(calls_of(run)), run.success) for name, run in runs.items()} == {
        "shop > passes": (2, True),
        "shop > fails": (1, False),
        "shop > raises": (1, False),
        "shop > starts a child": (1, True),
        "own": (1, True),
        "shop > is to do": (1, False),
        "raises at once": (0, False),
        "calls back": (1, True),
        "holds > twin": (1, True),
        "holds > twin (2)": (1, False),
        "answers lookup": (1, True),
        "answers text-28870bd5": (1, True),
    }


def test_titles_and_rows_names_that_the_file_spells_out_are_kept_and_prompts_are_not(model):
    source = """
        const scenario = test;
        scenario("under another name", async () => ask());
        const rows = [{ name: "cancels an order", prompt: "Cancel my SECRET order" }];
        for (const row of rows) {
          test(row.name, ask);
          test(`quickly ${row.name}`, ask);
          test(row.prompt, ask);
        }
    """
    record(model, node_tests(source))
    assert [case.partition("::")[2] for case in call_counts()] == [
        "cancels an order",
        "quickly cancels an order",
        stand_in("Cancel my SECRET order"),
        "under another name",
    ]


def test_node_test_skips_the_cases_that_record_does_not_want(model):
    command = node_tests('describe("shop", () => { test("old", ask); test("new", ask); });')
    save("skip.json", json.dumps({"skip": ["evals/shop.test.mjs::shop > old"]}))
    done = record_with_hooks(model, command, SKIP="skip.json")
    assert done.returncode == 0, done.stdout
    assert (call_counts(), len(model.ledger)) == ({"evals/shop.test.mjs::shop > new": 1}, 1)


def test_a_call_in_a_before_hook_is_no_sign_of_an_unknown_node_test(model):
    done = record(
        model, node_tests('describe("shop", () => { test.before(ask); test("a", ask); });')
    )
    assert call_counts() == {"main": 1, "evals/shop.test.mjs::shop > a": 1}
    assert "not understood" not in done.stderr


def test_a_name_starts_at_the_repository_from_whatever_folder_the_file_is_run(model):
    node_tests('test("lookup", ask);')
    save(".git/HEAD", "")
    record(model, ["sh", "-c", "cd evals && node shop.test.mjs"])
    assert call_counts() == {"evals/shop.test.mjs::lookup": 1}


def test_a_runner_whose_tests_cannot_be_told_apart_is_named(model):
    main = save("node_modules/promptfoo/main.mjs", NODE_PRELUDE + ASK + "await ask();")
    assert re.search("promptfoo.*one case", record(model, ["node", main]).stderr)
