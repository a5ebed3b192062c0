// A team's ordinary evals. To record them against the scripted model, from this folder:
//
//   npm install
//   python ../agents/scripted_model.py evals agentdiff-action record runs --repeat 3 -- npm test
import { describe, test } from "vitest";
import { ask } from "./agent";

const tasks = [
  { name: "lookup", question: "Which city does the customer Kim live in?", mentions: "New York" },
  { name: "refund", question: "Refund the order A-17.", mentions: "refunded" },
  { name: "returns", question: "What is the returns policy?", mentions: "30 days" },
  { name: "weather", question: "Compare the weather in New York, Paris and Oslo.", mentions: "clear" },
];

describe("shop", { concurrent: true, timeout: 60_000 }, () => {
  test.for(tasks)("$name", async ({ question, mentions }, { expect }) => {
    expect(await ask(question)).toContain(mentions);
  });
});
